"""Every sentence that the service writes to a log.

These are part of the storage format: `murphy verify` compares a replay's text with the log's.
To change one, add a sentence for a new rule version. Fields are filled by `str.format`.
"""

from murphy.design import Outcome

# What a verdict shows.
THRESHOLD_CLAIM = "The {subject} is {verdict} {level:.12g}"
THRESHOLD_TOLERANCE = " (the threshold {threshold:.12g} with its tolerance)"
THRESHOLD_ARM = ", and so is the mean of arm {arm}"
BEST_ARM_CLAIM = "Arm {arm} has the {best} mean"
NEAR_BEST_ARM_CLAIM = "The mean of arm {arm} is within {epsilon:.12g} of the {best}"
BEST_MOVE_CLAIM = "Move {arm} has the {best} value"
NEAR_BEST_MOVE_CLAIM = "The value of move {arm} is within {epsilon:.12g} of the {best}"
BEATS_CLAIM = "Arm {arm} has {bar}"
NONE_BEATS_CLAIM = "No other arm has {bar}"
STRATEGY_CLAIM = "This strategy costs on average at most {epsilon:.12g} more than the best"
DOSE_CLAIM = "Arm {arm} has the estimated toxicity nearest {target:.12g}"
NO_DOSE_CLAIM = "No dose that was tried is still open"

# A decision's summary.
EVIDENCE_SUMMARY = (
    "{claim}: shown on {observations} by a rule that makes such a claim wrongly at most "
    "{percent:.12g}% of the time."
)
DOSE_SUMMARIES = {
    "safety": "{claim} after {observations}. This is a stop for safety, with no error bound.",
    "max_observations": "{claim} after {observations}. This is an estimate, with no error bound.",
}
INCONCLUSIVE_SUMMARY = (
    "{cause} after {observations} without a verdict, which is no evidence for any answer."
)
INCONCLUSIVE_CAUSES = {
    "max_observations": "The test reached its maximum size",
    "manual": "The test was stopped by hand",
    "safety": "The overdose rule closed every dose, which stopped the test",
    "closed_arms": "The overdose rule closed doses that any verdict needs, which stopped the test",
}
INCONCLUSIVE_LOSSES = (
    " Assignments that were cancelled or went missing counted against one: {count:,}. "
    "If their loss says nothing about their values, POST …/vouch for intervals without them."
)

# What a decision assumes.
INDEPENDENT = "Outcomes are independent, within and across arms."
STATIONARY = "Each arm's mean stays the same throughout the test."
RANDOMISED = "Each arm was drawn at random with the probabilities of its recorded allocation."
DRIFT_ALLOWED = "Means may drift, provided that the true answer is the same throughout the test."
APPROXIMATELY_NORMAL = (
    "Outcomes have a finite variance, and are many enough for a normal approximation: "
    "the error bound is approximate."
)
NO_UNSEEN_TAIL = (
    "Outcomes have a finite variance, estimated from the data, and values too rare to have been "
    "seen do not carry the mean: the error bound is approximate."
)
SENT_BY_PERIOD = (
    "Your system assigned the arms at random, and sent every arm's outcomes for one period before "
    "any for the next. No outcome's value affected whether or when it was sent."
)
CALLER_ASSIGNED = (
    "Your system assigned the arms, so the means must be constant: the verdict is not "
    "protected against drift. No outcome's value affected whether or when it was sent."
)
COHORT_ASSIGNED = "Doses were given in cohorts, so the verdict is not protected against drift."
NO_THRESHOLD_TIE = (
    "The {subject} is not exactly the threshold. If it is, both verdicts are wrong, "
    "and the error bound holds for each separately."
)
NO_BEST_TIE = "No two arms tie for best. If they do, either may be named: that shows no difference."
KNOWN_COSTS = "The costs and the known probabilities are right."
COMPLETE_SEARCHES = "Each report has all the experiments that ran, whatever their results."
IGNORABLE_DROPS = "Dropping {count:,} of the assignments said nothing about their values."
IGNORABLE_VOIDS = "Voiding {count:,} of the assignments did not depend on outcomes."
IGNORABLE_DEVIATIONS = "Giving another dose than the one assigned did not depend on the patient."
IGNORABLE_MISMATCH = "The acknowledged mismatch of traffic did not bias the outcomes."
TRUE_DEFAULTS = "The default was the true value of {count:,} silent assignments."
COMPLETE_GROUPS = (
    "Outcomes sent without an assignment came in complete groups, not successes first."
)
_FAMILIES = {
    "bernoulli": "Each outcome is 0 or 1.",
    "poisson": "Outcomes are Poisson counts, so their variance equals their mean.",
    "exponential": "Outcomes are exponentially distributed.",
    "gaussian": "Outcomes are normal. For other data the error bound is approximate.",
    "bounded": "Outcomes lie between {0.low:g} and {0.high:g}.",
}
_KNOWN_SIGMA = "Outcomes are normal, with a standard deviation of at most {0.sigma:g}."

# Warnings and reasons.
SAMPLE_RATIO_MISMATCH = (
    "Traffic does not match its probabilities, most clearly on arm {arm}. Sound traffic does this "
    "in at most {rate:.1%} of tests. Look for lost, repeated or misrouted users. No verdict comes "
    "until this is acknowledged."
)
LOSSES_BLOCK_VERDICT = (
    "The reported outcomes would give a verdict, but the assignments that were cancelled or went "
    "missing could overturn it. If their loss says nothing about their values, POST …/vouch."
)
PAUSED_BY_RESTORE = (
    "Restored from a backup. Enter the patients and toxicities since, and then resume."
)


def describe_family(outcome: Outcome) -> str:
    return (_KNOWN_SIGMA if outcome.sigma else _FAMILIES[outcome.family]).format(outcome)


def format_observations(count: int) -> str:
    return f"{count:,} observation{'s' * (count != 1)}"


def format_control_bar(
    direction: str, control: str, gain: float | None, shift: float, is_signed: bool
) -> str:
    """As in "a mean above that of the control, a, plus 0.01". A signed mean may be negative."""
    if is_signed and gain is not None:
        sign, percent = "plus" if gain > 1 else "minus", 100 * abs(gain - 1)
        control, gain = f"{control}, {sign} {percent:.12g}% of its magnitude", None
    factor = "" if gain is None else f"{gain:.12g} times "
    offset = f", {'plus' if shift > 0 else 'minus'} {abs(shift):.12g}" if shift else ""
    return f"a mean {direction} {factor}that of the control, {control}{offset}"
