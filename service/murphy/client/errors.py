"""The client's exceptions."""

from murphy.client.answers import Json


class MurphyError(Exception):
    # Set for a retryable POST. Sent again with this key, the request takes effect only once.
    idempotency_key: str | None = None


class Unanswered(MurphyError):
    """No complete response arrived. The request may have taken effect."""


class Problem(MurphyError):
    """A response with a status other than 2xx. `problem` is its RFC 9457 document."""

    def __init__(self, problem: Json, retry_after: float = 0) -> None:
        super().__init__(problem, retry_after)
        self.problem = problem
        self.status: int = problem["status"]
        self.errors: list[Json] = problem.get("errors", [])
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.status} {self.problem['title']}: {self.problem['detail']}"
