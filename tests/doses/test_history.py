"""Parsing and formatting histories."""

import pytest

from murphy.doses import history
from murphy.errors import ValidationError


@pytest.mark.parametrize("text", ["1NN 12NT", "1NN12NT", " 1NN\n\t12NT "])
def test_spaces_between_cohorts_are_optional(text):
    cohorts = history.parse_history(text, 12, [])
    assert cohorts == [(0, (False, False)), (11, (False, True))]
    assert history.format_history(cohorts) == "1NN 12NT"


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("NNN", 1),
        ("0N", 1),
        ("1NNN 6N", 6),
        ("1NNN 2NXN", 8),
        ("1NNN 2", 7),
        ("1 NNN", 2),
        ("1NN N", 5),
        ("1nnn", 2),
        ("1N ٢N", 4),
        ("1N\ud800", 3),
        pytest.param("9" * 5000 + "N", 1, id="long number"),
    ],
)
def test_an_error_gives_its_position(text, position):
    with pytest.raises(ValidationError, match=f"^At position {position}:") as caught:
        history.parse_history(text, 5, ["history"])
    assert caught.value.field_errors == [(["history"], caught.value.detail)]
    assert caught.value.detail.isascii()
