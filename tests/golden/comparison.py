"""Compares results with recorded ones."""

import json
import os
from math import isclose

# For a refactoring, which should add no response field either.
_REJECTS_NEW_FIELDS = os.environ.get("MURPHY_GOLDEN_STRICT") == "1"
_HASH_PATH_SUFFIXES = ("/hash", "/log_hash")


class Comparison:
    """Compares the results of one case. Call `check_hashes` after the last one.

    Hash mismatches are reported last, so that a failure shows the log entry that caused them.
    """

    def __init__(self):
        self._first_hash_mismatch = None
        self._has_inexact_logged_float = False

    def check_result(self, expected, actual, context):
        for path, message in self._find_differences(expected, actual, "", is_logged=False):
            description = f"{context}\nFirst difference at {path or '/'}: {message}"
            if not path.endswith(_HASH_PATH_SUFFIXES):
                raise AssertionError(description)
            self._first_hash_mismatch = self._first_hash_mismatch or description

    def check_hashes(self):
        """A logged float's last bits vary by CPU, and all later hashes then vary with them."""
        if self._first_hash_mismatch and not self._has_inexact_logged_float:
            raise AssertionError(self._first_hash_mismatch)

    def _find_differences(self, expected, actual, path, is_logged):
        """`is_logged` marks a log entry's data, whose fields and their order the hash covers."""
        if type(expected) is not type(actual):
            yield path, f"expected {expected!r:.300}, got {actual!r:.300}"
        elif isinstance(expected, dict):
            yield from self._find_field_differences(expected, actual, path, is_logged)
        elif isinstance(expected, list):
            for index, pair in enumerate(zip(expected, actual, strict=False)):
                yield from self._find_differences(*pair, f"{path}/{index}", is_logged)
            if len(expected) != len(actual):
                yield path, f"expected {len(expected)} items, got {len(actual)}"
        elif expected != actual:
            if isinstance(expected, float) and isclose(expected, actual, abs_tol=1e-12):
                self._has_inexact_logged_float |= is_logged
            else:
                yield path, f"expected {expected!r:.300}, got {actual!r:.300}"

    def _find_field_differences(self, expected, actual, path, is_logged):
        for name, value in expected.items():
            if name in actual:
                is_data = is_logged or (name == "data" and "seq" in expected)
                yield from self._find_differences(value, actual[name], f"{path}/{name}", is_data)
            else:
                yield f"{path}/{name}", f"missing from the fields {list(actual)}"
        if (is_logged and list(actual) != list(expected)) or (
            _REJECTS_NEW_FIELDS and actual.keys() - expected.keys()
        ):
            yield path, f"expected the fields {list(expected)}, got {list(actual)}"


def replay_steps(player, steps, case_name):
    comparison = Comparison()
    for index, step in enumerate(steps):
        arguments = json.dumps({name: step[name] for name in step if name != "expected"})
        context = f"Case {case_name}, step {index}: {arguments:.500}"
        try:
            actual = player.execute_step(step)
        except Exception as error:
            error.add_note(context)
            raise
        comparison.check_result(step["expected"], actual, context)
    comparison.check_hashes()
