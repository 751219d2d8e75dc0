"""Named keys."""

from typing import get_args

from marshmallow import Schema

from murphy.api.access import ADMIN, Role
from murphy.api.schemas import output
from murphy.api.schemas.fields import Array, Choice, InputSchema, Name, TestId
from murphy.api.schemas.responses import Page
from murphy.engine.commands import SERVICE

_MAX_TESTS = 100


class KeyName(Name):
    """One case and one alphabet, so that names in a log cannot be confused."""

    PATTERN = rf"^(?!(?:{ADMIN.name}|{SERVICE})$)[a-z0-9][a-z0-9._-]{{0,63}}$"
    ERROR_MESSAGE = (
        "Give 1 to 64 small letters, digits, dots, hyphens or underscores, a letter or digit "
        f"first. `{ADMIN.name}` and `{SERVICE}` are reserved."
    )


class KeyRequest(InputSchema):
    name = KeyName("What logs record. It can never be used again.", required=True)
    role = Choice("An analyst reads. A runner asks and reports.", get_args(Role), required=True)
    tests = Array(TestId(), "Existing tests. Without it, all tests.", 1, _MAX_TESTS)


class Key(Schema):
    name = output.String()
    role = output.Enum(*get_args(Role))
    tests = output.List(output.String(), "Null for all. Deleted tests drop out.", nullable=True)
    created_at = output.DateTime()
    created_by = output.String()
    revoked_at = output.DateTime(nullable=True)
    revoked_by = output.String(nullable=True)
    owner = output.String("The key that created or last confirmed it.")
    suspension = output.Enum(
        "owner_revoked",
        "restored",
        allow_none=True,
        metadata={"description": "Why it is rejected until an admin confirms it."},
    )


class NewKey(Key):
    secret = output.String("The bearer token. It is not shown again.")


class KeyPage(Page):
    keys = output.NestedList(Key)
