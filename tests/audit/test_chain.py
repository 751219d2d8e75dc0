import json

import pytest

from murphy.engine.hash_chain import encode_each


@pytest.mark.parametrize(
    "objects",
    [[], [{}], [{}, {}], [{"a": 1}, {"b": {"c": "é"}}], [{"a": "},{"}, {}], [{"a": [{}, {}]}]],
)
def test_entries_encoded_together_are_as_if_encoded_alone(objects):
    assert encode_each(objects) == [json.dumps(item, separators=(",", ":")) for item in objects]
