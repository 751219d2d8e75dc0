"""What a sign-in token may send again under an existing test's id."""

from murphy.errors import ForbiddenError
from murphy.json_values import Json


def check_read_only_repeat(stored: Json, sent: Json, seed: int | None) -> None:
    """Rejects changed labels, and any `seed`, since comparing it would confirm a guess."""
    labels = {arm["id"]: arm.get("label") for arm in stored["arms"]}
    is_relabelled = any(
        "label" in arm and arm["label"] != labels.get(arm["id"], arm["label"])
        for arm in sent["arms"]
    )
    if is_relabelled or seed is not None:
        raise ForbiddenError(
            "A test with this id exists, and a sign-in token cannot change its labels or compare "
            "its seed. Use a new id, or an admin key."
        )
