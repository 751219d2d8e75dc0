"""Is the lowest mean, the highest, or the value of a min/max tree below or above a threshold?

One arm can decide one side ("some arm is below" for the lowest mean); the other side needs every
arm. Each side is tested at the threshold moved by ε in its favour.
"""

from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np

from murphy import log_messages
from murphy.design import Design, Question
from murphy.errors import ValidationError
from murphy.json_values import Json, format_number
from murphy.procedures.cohorts import add_safety_rules
from murphy.procedures.game_trees import compute_tree_intervals, parse_tree
from murphy.procedures.interfaces import (
    NONE,
    Evaluation,
    Hypotheses,
    Intervals,
    Oracle,
    Procedure,
    ProcedureState,
    Sampler,
    StoppingRule,
)
from murphy.procedures.samplers import UniformSampler
from murphy.procedures.validation import require_mixture_rule
from murphy.stats import sampling, tree_sampling
from murphy.stats.arrays import ABOVE, BELOW, Bools, Floats, Ints, Side, flip_side
from murphy.stats.checked_families import VarianceChecked
from murphy.stats.evidence import Mixture
from murphy.stats.intervals import compute_arm_intervals, compute_pooled_bound, stack_bounds
from murphy.stats.observations import Observations
from murphy.stats.oracles import solve_threshold_oracle
from murphy.stats.published_rules import PUBLISHED_RULES, PUBLISHED_RULES_V1
from murphy.stats.separation import compute_divergences
from murphy.stats.stopping import AnyArmProgress, MixtureRule, ThresholdTest
from murphy.stats.streams import Streams
from murphy.stats.tree_stopping import TreeRule
from murphy.stats.trees import Branch, Forest, Node, is_flat, simplify_tree

_SIDES: dict[str, Side] = {"below": BELOW, "above": ABOVE}


class ThresholdQuestion(Question, frozen=True, tag="threshold"):
    verdicts = tuple(_SIDES)
    samplers = ("murphy", "thompson", "lcb", "uniform")

    threshold: float
    of: Literal["min", "max"] | None = None
    tree: Json | None = None

    def list_samplers(self) -> tuple[str, ...]:
        return self.samplers if is_flat(self.parse_root()) else ("murphy", "uniform")

    def list_arms(self) -> list[str] | None:
        return None if self.tree is None else parse_tree(self.tree).leaves

    def parse_root(self) -> Branch:
        """The simplified tree. A single leaf keeps its root, and `of` is a root with no leaf."""
        if self.tree is None:
            return Branch(ABOVE if self.of == "max" else BELOW, ())
        given = parse_tree(self.tree).root
        root = simplify_tree(given)
        return root if isinstance(root, Branch) else Branch(given.side, [root])


class ThresholdHypotheses(Hypotheses):
    """For the lowest or highest mean, which is also the value of a flat tree."""

    def __init__(self, design: Design[ThresholdQuestion], version: int, root: Branch) -> None:
        super().__init__(design, version)
        self.threshold, self.root = design.question.threshold, root
        self.subject = "lowest mean" if root.side == BELOW else "highest mean"
        self.levels = {side: self.threshold - side * self.epsilon for side in (BELOW, ABOVE)}
        low, high = self.family.low, self.family.high
        allowed = f"strictly between {low:.12g} and {high:.12g}, the range of the outcomes"
        if not low < self.threshold < high:
            message = f"Give a threshold {allowed}, or choose another outcome family."
            raise ValidationError(message, ["question", "threshold"])
        if not all(low < level < high for level in self.levels.values()):
            message = f"Lower epsilon: threshold ± epsilon must lie {allowed}."
            raise ValidationError(message, ["epsilon"])

    def create_mixture(self) -> Mixture:
        effect = self.design.stopping.expected_effect
        if effect and self.family.compute_optimal_bet(self.threshold, effect) is None:
            raise ValidationError(
                "Give outcome.sigma, or remove expected_effect, which needs a known scale.",
                ["stopping", "expected_effect"],
            )
        return Mixture(self.family, self.threshold, self.epsilon, effect)

    def describe_question(self) -> str:
        arms = f"{len(self.arms):,} arm{'s' * (len(self.arms) > 1)}"
        threshold = format_number(self.threshold)
        return self.format_question(f"Is the {self.subject} of {arms} below or above {threshold}")

    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        level = self.levels[_SIDES[verdict]]
        text = log_messages.THRESHOLD_CLAIM.format(
            subject=self.subject, verdict=verdict, level=level
        )
        if self.epsilon:
            text += log_messages.THRESHOLD_TOLERANCE.format(threshold=self.threshold)
        return text if answer is None else text + log_messages.THRESHOLD_ARM.format(arm=answer)

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        value, side = means.min() if self.root.side == BELOW else means.max(), _SIDES[verdict]
        return bool(side * (value - self.levels[side]) <= 0)

    def solve_oracle(self, means: Floats) -> Oracle | None:
        solution = solve_threshold_oracle(self.family, means, self.levels, self.root.side)
        return solution and Oracle(*solution)

    def list_assumptions(self) -> list[str]:
        return [] if self.epsilon else [log_messages.NO_THRESHOLD_TIE.format(subject=self.subject)]

    def find_relevant_arms(self, observed: Observations, side: Side) -> Bools:
        return side * (observed.seen.mean - self.levels[side]) > 0


class ThresholdRule(StoppingRule[ThresholdHypotheses]):
    def __init__(self, hypotheses: ThresholdHypotheses) -> None:
        super().__init__(hypotheses)
        self.mixture_test = MixtureRule(hypotheses.create_mixture(), hypotheses.delta)
        self.test: ThresholdTest = self.mixture_test
        if (name := hypotheses.design.stopping.rule) != "mixture":
            if hypotheses.family.needs_variance:
                message = f"The {name} rule needs a one-parameter family. Use the mixture rule."
                raise ValidationError(message, ["stopping", "rule"])
            arm_count = len(hypotheses.arms)
            rules = PUBLISHED_RULES_V1 if hypotheses.version == 1 else PUBLISHED_RULES
            self.test = rules[name](hypotheses.family, arm_count, hypotheses.delta)

    def create_state(self, runs: int) -> ProcedureState:
        return {"finished": np.zeros((runs, len(self.hypotheses.arms)), bool)}

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        side = self.hypotheses.root.side
        any_arm, each = self.test.evaluate_any_and_each(observed, self.hypotheses.levels, side)
        if self.test is not self.mixture_test and isinstance(
            self.hypotheses.family, VarianceChecked
        ):
            # A published rule trusts the declared variance, so the checked one must agree.
            checked = self.mixture_test.evaluate_any_and_each(
                observed, self.hypotheses.levels, side
            )
            any_arm = AnyArmProgress(*map(np.minimum, any_arm, checked[0], strict=True))
            each = np.minimum(each, checked[1])
        if self.test.eliminates_arms:
            state["finished"] = state["finished"] | (each >= 1.0)
            each[state["finished"]] = 1.0
        all_arms = each.min(axis=-1)
        progress = np.maximum(any_arm.pooled, all_arms)
        if progress.max() < 1:
            return Evaluation.from_progress(progress)
        # With ε both can be shown at once, and then either is a valid verdict.
        by_any = any_arm.pooled >= all_arms
        names_arm = by_any & (any_arm.by_arm.max(axis=-1) >= 1)
        return Evaluation(
            verdict=np.where(progress >= 1, by_any == (side == ABOVE), NONE),
            answer=np.where(names_arm, any_arm.by_arm.argmax(axis=-1), NONE),
            progress=progress.clip(0, 1),
        )

    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals:
        hypotheses, test = self.hypotheses, self.mixture_test
        bounds = compute_arm_intervals(test, hypotheses.family, observed)
        side = flip_side(hypotheses.root.side)
        # What a finished arm has shown once stays shown.
        shown = side * np.maximum(side * bounds[side], side * hypotheses.levels[side])
        bounds[side] = np.where(state["finished"], shown, bounds[side])
        overall = (
            float(side * (side * bounds[side]).min()),
            compute_pooled_bound(test, hypotheses.family, observed, hypotheses.root.side).item(),
        )
        lower, upper = stack_bounds(bounds)
        level = max(1 - 2 * hypotheses.delta, 0)
        return Intervals(lower, upper, (min(overall), max(overall)), level)

    def is_undecidable(self, state: ProcedureState, observed: Observations, closed: Bools) -> bool:
        unfinished = ~state["finished"][0]
        return bool(unfinished.any() and closed[unfinished].all())


@dataclass
class PosteriorSampler(Sampler):
    """Murphy sampling, Thompson sampling or the lowest confidence bound, on the unfinished arms."""

    hypotheses: ThresholdHypotheses

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        hypotheses = self.hypotheses
        posterior = sampling.compute_posterior(
            hypotheses.family, observed.seen, hypotheses.threshold, hypotheses.root.side
        )
        # A minimum size or time can keep a test running after its last arm has finished.
        active = state["finished"] == state["finished"].all(axis=-1, keepdims=True)
        match hypotheses.design.sampling.rule:
            case "lcb":
                delta = hypotheses.delta
                return sampling.sample_lcb(posterior, active, observed.open, delta, len(positions))
            case "thompson":
                return sampling.sample_thompson(posterior, active, streams, positions)
        return sampling.sample_murphy(posterior.increase_precision(), active, streams, positions)

    def restrict_arms(self, state: ProcedureState, allowed: Bools) -> ProcedureState:
        return state | {"finished": state["finished"] | ~allowed}


def _find_cheapest_proof(node: Node, side: Side, costs: list[float]) -> tuple[float, list[int]]:
    """The leaves that show the node on `side` at the least total cost."""
    if isinstance(node, int):
        return costs[node], [node]
    proofs = [_find_cheapest_proof(child, side, costs) for child in node.children]
    if node.side == side:
        return min(proofs)
    return sum(cost for cost, _ in proofs), [leaf for _, leaves in proofs for leaf in leaves]


class TreeHypotheses(ThresholdHypotheses):
    """For a tree with both kinds of node."""

    def __init__(self, design: Design[ThresholdQuestion], version: int, root: Branch) -> None:
        super().__init__(design, version, root)
        require_mixture_rule(design, "For this tree")
        self.subject, self.forest = "minimax value", Forest([root])

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        return super().is_wrong(self.forest.compute_root_values(means), verdict, answer, state)

    def solve_oracle(self, means: Floats) -> Oracle | None:
        oracles = []
        for side, level in self.levels.items():
            divergences = compute_divergences(self.family, means, level)
            rates = np.where(side * (means - level) > 0, divergences, 0)
            costs = np.divide(1, rates, out=np.full(len(means), inf), where=rates > 0)
            time, leaves = _find_cheapest_proof(self.root, side, costs.tolist())
            if 0 < time < inf:
                weights = np.zeros(len(means))
                weights[leaves] = costs[leaves] / time
                oracles.append(Oracle(time, weights))
        return min(oracles, key=lambda oracle: oracle.characteristic_time, default=None)


class TreeThresholdRule(StoppingRule[TreeHypotheses]):
    def __init__(self, hypotheses: TreeHypotheses) -> None:
        super().__init__(hypotheses)
        self.test = TreeRule(hypotheses.create_mixture(), hypotheses.delta, hypotheses.forest)

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        by_side = self.test.compute_progress(observed, self.hypotheses.levels)
        below, above = by_side[BELOW][:, 0], by_side[ABOVE][:, 0]
        progress = np.maximum(below, above)
        if progress.max() < 1:
            return Evaluation.from_progress(progress)
        verdict = np.where(progress >= 1, above > below, NONE)
        return Evaluation(verdict, np.full_like(verdict, NONE), progress.clip(0, 1))

    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals:
        return compute_tree_intervals(self.test, self.hypotheses.delta, observed)


@dataclass
class TreeThresholdSampler(Sampler):
    hypotheses: TreeHypotheses

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        family, threshold = self.hypotheses.family, self.hypotheses.threshold
        posterior = tree_sampling.compute_leaf_posterior(family, observed.seen, threshold)
        sampler = tree_sampling.TreeSampler(self.hypotheses.forest, posterior)
        return tree_sampling.sample_for_threshold(sampler, streams, positions)


def build_procedure(design: Design[ThresholdQuestion], version: int) -> Procedure:
    root = design.question.parse_root()
    uniform = UniformSampler() if design.sampling.rule == "uniform" else None
    if is_flat(root):
        flat = ThresholdHypotheses(design, version, root)
        return add_safety_rules(Procedure(uniform or PosteriorSampler(flat), ThresholdRule(flat)))
    tree = TreeHypotheses(design, version, root)
    return Procedure(uniform or TreeThresholdSampler(tree), TreeThresholdRule(tree))
