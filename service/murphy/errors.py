"""Errors that reject a request. A rejected request changes nothing."""

from collections.abc import Sequence

# A location in a JSON document: object keys and array indices.
type Path = Sequence[str | int]


class RequestError(Exception):
    """`field_errors` pairs a path in the request body with the error there."""

    status = 400

    def __init__(self, detail: str, path: Path | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field_errors: list[tuple[Path, str]] = [] if path is None else [(path, detail)]


class ForbiddenError(RequestError):
    status = 403


class NotFoundError(RequestError):
    status = 404


class ConflictError(RequestError):
    status = 409


class ValidationError(RequestError):
    status = 422


class IdempotencyKeyReusedError(ValidationError):
    """Not a 409, which the Idempotency-Key draft tells clients to retry unchanged."""

    def __init__(self) -> None:
        super().__init__(
            "This Idempotency-Key was used for a different request or, in a blinded test, by "
            "another API key. That request was applied. Use a new key only for a new request."
        )


class UnavailableError(RequestError):
    """The same request may succeed later."""

    status = 503
