"""What each key may do."""

from typing import Literal, NamedTuple

from werkzeug.exceptions import Forbidden

from murphy.errors import NotFoundError

Role = Literal["admin", "analyst", "runner"]


class Caller(NamedTuple):
    """An authenticated key, and its access to the test in the request's path."""

    name: str
    role: Role
    all_tests: bool = True
    has_test: bool = True
    test_is_blinded: bool = False
    # A sign-in token creates tests, but has only an analyst's access to existing ones.
    is_token: bool = False

    @property
    def is_blinded(self) -> bool:
        return self.role == "runner" and self.test_is_blinded


ADMIN = Caller("admin", "admin")
ANONYMOUS = Caller("", "runner", all_tests=False, has_test=False)


def get_allowed_roles(min_role: Role, method: str) -> tuple[Role, ...]:
    """An analyst may call every GET operation that a runner may, and none of its writes."""
    if min_role == "runner":
        return ("admin", "analyst", "runner") if method == "GET" else ("admin", "runner")
    return ("admin", "analyst") if min_role == "analyst" else ("admin",)


def check_access(caller: Caller, roles: tuple[Role, ...], has_test_id: bool) -> None:
    if caller.role not in roles:
        raise Forbidden(f"This key's role is {caller.role}. Use a key for: {', '.join(roles)}.")
    if has_test_id and not caller.has_test:
        if caller.all_tests:
            raise NotFoundError("There is no test with this id. GET /v1/tests lists them.")
        # The error does not reveal whether the test exists.
        raise Forbidden("This key is limited to other tests. GET /v1/tests lists them.")
    # Creating a key or a webhook, for example, would give access to other tests.
    if not has_test_id and not caller.all_tests and roles == ("admin",):
        raise Forbidden("This key is limited to given tests. Use an admin key for all tests.")
