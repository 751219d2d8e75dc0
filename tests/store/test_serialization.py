import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from murphy.store.serialization import pack_arrays, unpack_arrays

ARRAYS = arrays(
    st.sampled_from(["?", "u1", "i4", "i8", "f8"]), array_shapes(min_dims=0, min_side=0)
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(st.text(), ARRAYS | ARRAYS.map(np.transpose), max_size=4))
def test_arrays_round_trip_and_are_writable(named):
    unpacked = unpack_arrays(pack_arrays(named))
    assert list(unpacked) == list(named)
    for name, array in named.items():
        np.testing.assert_array_equal(unpacked[name], array, strict=True)
        assert unpacked[name].flags.writeable


def test_the_format_is_fixed():
    stored = b'[["a", "<i2", [1, 2]], ["b", "|b1", [1]]]\n\x01\x00\x02\x00\x01'
    assert pack_arrays({"a": np.array([[1, 2]], "<i2"), "b": np.array([True])}) == stored
