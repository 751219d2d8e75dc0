"""How rule versions differ in what they accept and count."""

from typing import NamedTuple


class IngestionRules(NamedTuple):
    # An `at` outside the window makes an outcome late, even if it arrives inside.
    checks_event_time: bool
    # Summands are unrestricted, and their sum is capped at expiry, not after each one.
    caps_sum_at_expiry: bool
    # A unit settled at `outcome.default` can report another value inside its window.
    revises_default: bool
    # Outside its window, a blinded caller cannot tell a settled assignment from an expired one.
    masks_expiry: bool
    # A patient who is cancelled or not evaluable still counts towards `max_observations`.
    caps_dosed_patients: bool
    # Only an admin can cancel a patient whose toxicity is on record.
    restricts_cancellation: bool
    # Only an admin can record another dose in a blinded trial.
    restricts_blinded_doses: bool


VERSION_1_RULES = IngestionRules._make(False for _ in IngestionRules._fields)
CURRENT_RULES = IngestionRules._make(True for _ in IngestionRules._fields)
