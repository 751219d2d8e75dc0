"""Tables for a dose trial's protocol."""

from collections.abc import Sequence

from murphy.api.operation import Routes
from murphy.api.schemas.fields import Nested
from murphy.api.schemas.protocols import Protocol, ProtocolRequest
from murphy.doses.boin import Boin
from murphy.doses.history import Cohort, format_history, parse_history
from murphy.doses.interfaces import NO_DOSE
from murphy.doses.protocol import TrialPosition, enumerate_dose_paths, tabulate_boundaries
from murphy.json_values import Json

routes = Routes("Protocols", "Tables for a dose trial's protocol.")

_TIMEOUT_SECONDS = 60.0
_REQUEST: Json = {"target": 0.3, "doses": 5, "patients": 1, "history": "1NNN", "cohort_sizes": [1]}
_RESPONSE: Json = {
    "escalation_rate": 0.2365,
    "deescalation_rate": 0.3585,
    "boundaries": [
        {"patients": 1, "escalate_at_most": 0, "deescalate_at_least": 1, "eliminate_at_least": None}
    ],
    "now": {"cohorts": "1NNN", "next_dose": 2, "closed_from": None, "selected_dose": 1},
    "paths": [
        {"cohorts": "2N", "next_dose": 3, "closed_from": None, "selected_dose": 2},
        {"cohorts": "2T", "next_dose": 1, "closed_from": None, "selected_dose": 1},
    ],
}


def _get_dose_number(index: int) -> int | None:
    return None if index == NO_DOSE else index + 1


def _serialize_dose_path(cohorts: Sequence[Cohort], position: TrialPosition) -> Json:
    design, n, y, closed, next_dose = position
    selected, _ = design.select_dose(n, y, closed)
    return {
        "cohorts": format_history(cohorts),
        "next_dose": _get_dose_number(next_dose),
        "closed_from": _get_dose_number(int(closed.argmax())) if closed.any() else None,
        "selected_dose": _get_dose_number(int(selected)),
    }


@routes.add_operation(
    "POST",
    "/v1/dose-protocols",
    body=Nested(ProtocolRequest),
    examples={"next_patient": _REQUEST},
    responses={200: (Protocol, _RESPONSE)},
    role="analyst",
    background_seconds=_TIMEOUT_SECONDS,
)
def tabulate_dose_protocol(request: Json) -> Json:
    """Tabulate a dose trial's rules.

    Gives BOIN's boundary table, and the dose that follows each result of the next cohorts.
    Nothing is stored. For operating characteristics, use POST /v1/simulations.
    """
    design, doses = Boin(request["target"]), request["doses"]
    cohorts = parse_history(request["history"], doses, ["history"])
    position = TrialPosition.from_history(design, doses, cohorts)
    return {
        "escalation_rate": design.escalation_rate,
        "deescalation_rate": design.deescalation_rate,
        "boundaries": [row._asdict() for row in tabulate_boundaries(design, request["patients"])],
        "now": _serialize_dose_path(cohorts, position),
        "paths": [
            _serialize_dose_path(*path)
            for path in enumerate_dose_paths(position, request["cohort_sizes"])
        ],
    }
