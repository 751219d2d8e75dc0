"""`murphy serve` plus one route that checks the key, validates an outcome and does nothing."""

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import GROUPS
from murphy.api.schemas.requests import OUTCOMES
from murphy.cli import main
from murphy.json_values import Json

routes = Routes("Baseline", "What the web stack alone costs.")


@routes.add_operation("POST", "/nothing", body=OUTCOMES, responses={})
def accept_outcome(context: RequestContext) -> Json:
    return {"accepted": 1}


if __name__ == "__main__":
    GROUPS.append(routes)
    main(["serve"])
