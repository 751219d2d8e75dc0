"""Does any arm beat the control?"""

from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from murphy import log_messages
from murphy.design import Design
from murphy.errors import ValidationError
from murphy.json_values import format_number
from murphy.procedures.allocation import AllocationProcedure, AllocationRule, Allocator
from murphy.procedures.comparison import (
    EXPECTED_EFFECT_SHARE,
    ComparisonHypotheses,
    ComparisonQuestion,
    is_allocated,
    tests_pooled_means,
)
from murphy.procedures.interfaces import (
    NONE,
    Evaluation,
    Oracle,
    Procedure,
    ProcedureState,
    Sampler,
    list_contrast_directions,
)
from murphy.procedures.periods import PeriodProcedure
from murphy.procedures.pooled_means import PooledMeansRule, build_pooled_procedure
from murphy.procedures.scoring import ScoreBlock
from murphy.stats import sampling
from murphy.stats.allocations import Estimates, compute_allocation
from murphy.stats.arrays import ABOVE, Bools, Floats, Ints, Side, flip_side, max_over_time
from murphy.stats.betting import BetMixture
from murphy.stats.contrasts import PairwiseContrasts
from murphy.stats.observations import Observations
from murphy.stats.oracles import solve_maximin_oracle
from murphy.stats.streams import Streams
from murphy.stats.tree_stopping import MAX_UNDECIDED_PROGRESS, MoveRule, TreeRule
from murphy.stats.trees import MAX_LOG_EVIDENCE, Forest

BEATS, NONE_BEATS = 0, 1
# Most arms have no effect, so "none beats" plans for a lift of zero.
_NO_LIFT_SHARE = 0.5


class BeatsControlQuestion(ComparisonQuestion, frozen=True, tag="beats_control"):
    verdicts = ("beats_control", "none_beats_control")

    margin: float = 0.0
    relative_margin: float = 0.0


class BeatsControlHypotheses(ComparisonHypotheses):
    """An arm beats the control if its score is over the bar: gain·control's score + margin.

    ε loosens only "none beats", so that an A/A test stays bounded whatever the tolerance.
    """

    control: int

    def __init__(self, design: Design[BeatsControlQuestion], version: int) -> None:
        super().__init__(design, version)
        self.margin, self.relative_margin = design.question.margin, design.question.relative_margin
        self.gain = 1 + self.side * self.relative_margin
        # The margin is a share of the control's magnitude, so its sign selects one of two gains.
        self.is_signed = bool(version > 1 and self.relative_margin and self.family.low < 0)
        self.gains = (self.gain, 2 - self.gain) if self.is_signed else (self.gain,)
        self.treated = np.arange(len(self.arms)) != self.control
        if abs(self.margin) >= self.span:
            message = "Give a margin within the outcomes' range: 0.02 for two points of a rate."
            raise ValidationError(message, ["question", "margin"])
        path = ["question", "relative_margin"]
        if self.gain <= 0:
            raise ValidationError("A mean cannot fall by 100% or more. Give 0.05 for 5%.", path)
        if self.relative_margin and self.family.is_bounded and self.family.low < 0:
            message = "Use margin: a relative one needs outcomes that are never negative."
            raise ValidationError(message, path)

    def _describe_bar(self, tolerance: float = 0.0) -> str:
        return log_messages.format_control_bar(
            "above" if self.side == ABOVE else "below",
            self.arms[self.control],
            self.gain if self.relative_margin else None,
            self.side * (self.margin + tolerance),
            self.is_signed,
        )

    def describe_question(self) -> str:
        others = len(self.arms) - 1
        subject = f"any of {others} arms" if others > 1 else f"arm {self.arms[1 - self.control]}"
        tolerance = f', where "no" may miss by {format_number(self.epsilon)}' * bool(self.epsilon)
        text = f"Does {subject} have {self._describe_bar()}{tolerance}"
        return self.format_question(text, with_tolerance=False)

    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        if verdict == "none_beats_control":
            return log_messages.NONE_BEATS_CLAIM.format(bar=self._describe_bar(self.epsilon))
        return log_messages.BEATS_CLAIM.format(arm=answer, bar=self._describe_bar())

    def compute_excess(self, means: Floats) -> Floats:
        """How far each arm is over the bar."""
        scores = self.side * means
        control = scores[..., self.control, np.newaxis]
        return scores - self.select_gain(control) * control - self.margin

    def select_gain(self, control_score: Floats) -> Floats | float:
        if not self.is_signed:
            return self.gain
        return np.where(self.side * control_score < 0, 2 - self.gain, self.gain)

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        # Means given as exactly the margin apart must not be separated by rounding.
        rounding = 1e-12 * abs(means).max()
        excess = np.where(self.treated, self.compute_excess(means), -np.inf)
        if verdict == "beats_control":
            return bool(excess[answer] <= rounding)
        return bool(excess.max() > self.epsilon + rounding)

    def solve_oracle(self, means: Floats) -> Oracle | None:
        """Known without a margin: for the best arm against the control, or it against all."""
        if self.margin or self.relative_margin:
            return None
        scores, family = self.side * means, self.family
        best = int(np.where(self.treated, scores, -np.inf).argmax())
        if scores[best] <= scores[self.control]:
            groups = [[arm] for arm in range(len(means))]
            solution = solve_maximin_oracle(family, groups, means, self.epsilon, self.side)
            # With ε, another arm may be the cheaper winner, and that answers another question.
            applies = scores[best] + self.epsilon <= scores[self.control] or len(means) == 2
            return Oracle(*solution) if solution and applies else None
        has_several = (scores > scores[self.control]).sum() > 1
        if has_several or scores[best] < scores[self.control] + self.epsilon:
            return None
        pair = [best, self.control]
        if not (solution := solve_maximin_oracle(family, [[0], [1]], means[pair], 0.0, self.side)):
            return None
        weights = np.zeros(len(means))
        weights[pair] = solution[1]
        return Oracle(solution[0], weights)

    def list_decisive_directions(self, means: Floats) -> list[Floats]:
        return list_contrast_directions(np.array([self.treated, ~self.treated]), self.side)

    def combine_progress(self, under: Floats, over: Floats) -> Evaluation:
        """From each arm's progress towards being shown under the bar, and over it."""
        any_over, all_under = over.max(axis=-1), under[:, self.treated].min(axis=-1)
        progress = np.maximum(any_over, all_under)
        if progress.max() < 1:
            return Evaluation.from_progress(progress)
        return Evaluation(
            np.where(any_over >= 1, BEATS, np.where(all_under >= 1, NONE_BEATS, NONE)),
            np.where(any_over >= 1, over.argmax(axis=-1), NONE),
            progress.clip(0, 1),
        )

    def combine_gains(self, by_gain: list[Floats], is_over: bool, union_cost: float) -> Floats:
        """Evidence about the bar, from evidence about each gain's bar."""
        if len(by_gain) == 1:
            return by_gain[0]
        # The bar is the higher of the two if the margin is positive, and otherwise the lower.
        needs_both = is_over == (self.relative_margin > 0)
        return np.minimum(*by_gain) if needs_both else np.maximum(*by_gain) - union_cost


class AllocatedControlRule(AllocationRule[BeatsControlHypotheses]):
    def __init__(self, hypotheses: BeatsControlHypotheses) -> None:
        super().__init__(hypotheses)
        scorer, arms = self.scorer, len(hypotheses.arms)
        # The margin in the scorer's units, whose origin a relative margin does not share.
        self.bar = (hypotheses.margin + (hypotheses.gain - 1) * scorer.origin) / scorer.unit
        over = BetMixture.from_grid(self.effect, EXPECTED_EFFECT_SHARE)
        null_gap = max(hypotheses.margin + hypotheses.epsilon, 0) / scorer.unit
        under = BetMixture.from_grid(null_gap, _NO_LIFT_SHARE) if null_gap else over
        blocks = [
            ScoreBlock(arms, bets, partial(self._build_pairs, sign, bar, gain))
            for gain in hypotheses.gains
            for bets, sign, bar in ((over, 1, self.bar), (under, -1, self.bar + self.tolerance))
        ]
        is_absolute = not hypotheses.relative_margin
        scorer.set_blocks(blocks, (self.bar, self.bar + self.tolerance) if is_absolute else ())

    def _build_pairs(
        self, sign: int, bar: float, gain: float, parameters: ProcedureState
    ) -> PairwiseContrasts:
        arms, control = self.scorer.arms, np.array(self.hypotheses.control)
        return PairwiseContrasts(parameters["probabilities"], arms, control, bar, gain, sign)

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        hypotheses, threshold = self.hypotheses, self.scorer.log_threshold
        ready = self.scorer.find_ready_arms(observed)
        usable = ready & ready[:, hypotheses.control, np.newaxis] & hypotheses.treated
        evidence = [
            max_over_time(np.where(usable, each, -MAX_LOG_EVIDENCE))
            for each in self.scorer.compute_log_evidence(state, observed)
        ]
        over, under = (hypotheses.combine_gains(evidence[i::2], i == 0, log(2)) for i in (0, 1))
        # Pooling the pairs would decide a little sooner, but leave no arm to serve.
        over = (over - log(len(hypotheses.arms) - 1)) / threshold
        under = np.where(state["live"], under / threshold, 1.0)
        state["live"] = (under < 1) | ~hypotheses.treated
        return hypotheses.combine_progress(under, over)


class ControlAllocator(Allocator[AllocatedControlRule]):
    def plan_allocation(
        self, state: ProcedureState, estimates: Estimates, size: Floats
    ) -> ProcedureState:
        """Weights each arm by its probability of beating the control, given that some arm does."""
        rule, live = self.rule, state["live"]
        controls = np.full(len(size), rule.hypotheses.control)
        score = estimates.means[:, rule.hypotheses.control, np.newaxis]
        bar = rule.bar + (rule.hypotheses.select_gain(score) - 1) * score
        log_probs = estimates.compute_log_win_probability(controls, bar + rule.tolerance / 2)
        shares = compute_allocation(controls, log_probs, live, live)
        return {"probabilities": self.constrain_shares(shares)}


class _PairTest(MoveRule):
    """For scores of (control, arm): is gain·control's + `epsilon` over the arm's?"""

    def __init__(self, trees: TreeRule, side: Side, epsilon: float, gain: float) -> None:
        super().__init__(trees, side, epsilon)
        self.gain = gain

    def compute_pair_evidence(
        self, observed: Observations, leader: Ints, scores: Floats
    ) -> tuple[Floats, Floats]:
        control_scores = (scores - self.epsilon) / self.gain
        over = self._compute_score_evidence(observed, control_scores, self.side)
        return over[..., :1], self._compute_score_evidence(observed, scores, flip_side(self.side))

    def compute_progress(self, pairs: Observations) -> Floats:
        scores = self.side * pairs.seen.mean
        gap = self.gain * scores[:, 0] + self.epsilon - scores[:, 1]
        progress = np.zeros(len(gap))
        if (ahead := np.flatnonzero((gap > 0) & (pairs.seen.n > 0).all(axis=-1))).size:
            rivals = np.tile([False, True], (len(ahead), 1))
            middle = (scores[:, 1] + gap / 2)[ahead]
            ends = self.compare_moves(pairs.select_at(ahead), 0 * ahead, rivals, middle, gap[ahead])
            lower, upper = (end[:, 1] / self.log_threshold for end in ends)
            progress[ahead] = np.where(lower >= 1, lower, upper.clip(0, MAX_UNDECIDED_PROGRESS))
        return progress


class PooledControlRule(PooledMeansRule[BeatsControlHypotheses]):
    def __init__(self, hypotheses: BeatsControlHypotheses) -> None:
        super().__init__(hypotheses)
        trees = TreeRule(self.create_pair_mixture(), hypotheses.delta, Forest([0, 1]))
        side, margin = hypotheses.side, hypotheses.margin
        # A gain that is not positive is for a negative control: see `evaluate_evidence`.
        gains = [gain for gain in hypotheses.gains if gain > 0]
        self._under = [_PairTest(trees, side, margin + hypotheses.epsilon, each) for each in gains]
        self._over = [_PairTest(trees, flip_side(side), -margin, each) for each in gains]
        for test in self._over:
            test.log_threshold += log(len(hypotheses.arms) - 1)
        # Either gain may show this claim, so each gets half of δ.
        for test in self._under if hypotheses.relative_margin > 0 else self._over:
            test.log_threshold += log(len(gains))
        treated = np.flatnonzero(hypotheses.treated)
        self._pairs = np.array([[hypotheses.control, arm] for arm in treated])

    def create_state(self, runs: int) -> ProcedureState:
        return {"live": np.ones((runs, len(self.hypotheses.arms)), bool)}

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        hypotheses = self.hypotheses
        runs, treated = len(observed.open), hypotheses.treated
        rows = np.arange(runs).repeat(len(self._pairs))[:, np.newaxis]
        pairs = observed.select_at((rows, np.tile(self._pairs, (runs, 1))))
        over, under = np.zeros((2, runs, len(treated)))
        for progress, tests in ((over, self._over), (under, self._under)):
            by_gain = [test.compute_progress(pairs).reshape(runs, -1) for test in tests]
            progress[:, treated] = hypotheses.combine_gains(by_gain, progress is over, 0.0)
        if len(self._over) < len(hypotheses.gains):
            over *= observed.seen.mean[:, [hypotheses.control]] > 0
        under = np.where(state["live"], under, 1)
        state["live"] = under < 1
        return hypotheses.combine_progress(under, over)

    def is_undecidable(self, state: ProcedureState, observed: Observations, closed: Bools) -> bool:
        undecided = state["live"][0] & self.hypotheses.treated
        return bool(undecided.any() and closed[undecided].all())


@dataclass
class ControlBarSampler(Sampler):
    """Murphy sampling as for a threshold, at the bar that the control's sample mean gives."""

    hypotheses: BeatsControlHypotheses

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        hypotheses, family = self.hypotheses, self.hypotheses.family
        control = observed.seen.select_at((slice(None), [hypotheses.control]))
        # One pseudo-observation keeps a rate off the ends of its range.
        prior = family.default_level if family.is_bounded else float(family.low >= 0)
        mean = (control.total + prior) / (control.n + 1)
        gain = hypotheses.select_gain(hypotheses.side * mean)
        bar = family.clip_to_interior(gain * mean + hypotheses.side * hypotheses.margin)
        posterior = sampling.compute_posterior(family, observed.seen, bar, hypotheses.side)
        active = state["live"] & hypotheses.treated
        active |= hypotheses.treated & ~active.any(axis=-1, keepdims=True)
        return sampling.sample_murphy(posterior, active, streams, positions)

    def restrict_arms(self, state: ProcedureState, allowed: Bools) -> ProcedureState:
        return state | {"live": state["live"] & allowed}


def _build_pooled_rule(design: Design, version: int) -> PooledControlRule:
    return PooledControlRule(BeatsControlHypotheses(design, version))


def build_procedure(design: Design[BeatsControlQuestion], version: int) -> Procedure:
    if tests_pooled_means(design, version):
        pooled = _build_pooled_rule(design, version)
        return build_pooled_procedure(pooled, ControlBarSampler(pooled.hypotheses))
    rule = AllocatedControlRule(BeatsControlHypotheses(design, version))
    kind = AllocationProcedure if is_allocated(design) else PeriodProcedure
    return kind(ControlAllocator(rule), rule, _build_pooled_rule)
