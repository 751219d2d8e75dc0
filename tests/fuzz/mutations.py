"""Seeded mutations of an input: of its bytes, or of its values if it is JSON."""

import json
import re
from contextlib import suppress
from copy import deepcopy

_SPECIAL_BYTES = [
    *(character.encode() for character in "\0\t\n\r \"'\\,;|.:-+%()[]{}&*!?#@/=_09eETZ"),
    *(item.encode() for item in "\u00a0\u0085\u2028\ufeff−１٣²İſß€😀"),
    *(b"\xff", b"\xc3", b"\xed\xa0\x80", b"\\ud800", b"%00", b"..", b"00", b"24", b"60", b"9999"),
    *(b"1e999", b"NaN", b"null", b"9" * 20, b"9" * 5000, b"+23:59", b"-99"),
]
_SPECIAL_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 0.5, 1e-320, 1e15, 1e308, 10**9, 10**12, 10**400),
    *(float("nan"), float("inf"), "", "a", "\0", "\ud800", "x" * 300, [], {}, [[]], {"": {}}),
]
_TOKEN = re.compile(rb"\w+|.", re.DOTALL)


def _mutate_bytes(data, donor, random):
    tokens = _TOKEN.findall(data) if random.random() < 0.7 else [bytes([item]) for item in data]
    start = random.randint(0, len(tokens))
    end = start + random.choice([0, 1, 1, 1, 2, random.randint(0, len(tokens))])
    others = _TOKEN.findall(donor)
    offset = random.randrange(len(others))
    tokens[start:end] = random.choice(
        [
            [],
            [random.choice(_SPECIAL_BYTES)],
            [random.choice(_SPECIAL_BYTES)],
            [random.randbytes(1)],
            others[offset : offset + random.choice([1, 1, 3, 10])],
            tokens[start:end][:20] * random.choice([2, 2, 3, 300]),
        ]
    )
    return b"".join(tokens)


def _walk_json(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _walk_json(value[key])


def _mutate_value(document, donor, random):
    parent, key = random.choice(list(_walk_json(document)))
    others = [(name, container[name]) for container, name in _walk_json(donor)]
    same_type_values = [value for _, value in others if type(value) is type(parent[key])]
    name, other = deepcopy(random.choice(others))
    match random.randrange(6):
        case 0:
            del parent[key]
        case 1 if isinstance(parent, list):
            parent.insert(random.randrange(len(parent)), deepcopy(parent[key]))
        case 1:
            parent[str(name)] = other
        case 2 | 3 if same_type_values:
            parent[key] = deepcopy(random.choice(same_type_values))
        case _:
            parent[key] = deepcopy(random.choice(_SPECIAL_VALUES))
    return json.dumps(document).encode()


def mutate_once(data, samples, random):
    donor = random.choice(samples)
    if donor.startswith((b"{", b"[{")) and random.random() < 0.9:
        with suppress(ValueError, IndexError, RecursionError):
            return _mutate_value(json.loads(data), json.loads(donor), random)
    return _mutate_bytes(data, donor, random)


def generate_mutant(samples, random):
    data = random.choice(samples)
    for _ in range(random.choice([1, 1, 2, 4])):
        data = mutate_once(data, samples, random)
    return data
