"""A test rebuilt from its log alone, slowly and without the engine."""

from math import inf, log

import numpy as np

from murphy.procedures.interfaces import NONE
from murphy.procedures.registry import build_procedure, load_design
from murphy.stats.observations import SKIP_BUDGET, Observations
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats


def _parse_position(data):
    return int(data["assignment"].rpartition("-")[2])


def _merge_moments(parts):
    """Count, sum and central moments of a union of parts, each given by the same four."""
    count, total = sum(part[0] for part in parts), sum(part[1] for part in parts)
    squares = cubes = 0.0
    for n, part_total, m2, m3 in parts:
        shift = part_total / n - total / count
        squares += m2 + n * shift**2
        cubes += m3 + 3 * shift * m2 + n * shift**3
    return count, total, squares, cubes


class Oracle:
    """Applying an entry also checks each draw and evaluation against the seed."""

    def __init__(self, created, seed):
        self.procedure = build_procedure(load_design(created["design"]), created["rule_version"])
        self.state = self.procedure.create_state(1)
        self.streams = Streams.from_seed(seed)
        self.open = {}  # position: arm
        self.lost = {}
        self.outcomes = []  # position, arm, moments
        self.pooled_positions = {}  # arm: the position of its newest pooled assignments' values
        self.last_position = self.prefix_end = 0
        self.verdict = None

    def apply_entry(self, kind, data):
        arms = self.procedure.hypotheses.arms
        if kind == "assigned":
            self.last_position += 1
            assert _parse_position(data) == self.last_position
            positions = range(self.last_position, self.last_position + 1)
            drawn = self.procedure.sampler.draw_arms(
                self.state, self.compute_observations(), self.streams, positions
            )
            assert data["arm"] == arms[drawn.item()]
            self.open[self.last_position] = data["arm"]
        elif kind == "outcome" and "position" in data:
            self.last_position = data["position"]
            self._add_outcome(self.last_position, data)
            if self.pooled_positions.get(data["arm"]) == inf:
                self.pooled_positions[data["arm"]] = self.last_position
        elif kind in ("outcome", "expired", "cancelled", "pooled"):
            assert self.open.pop(_parse_position(data)) == data["arm"]
            if kind == "pooled":
                self.pooled_positions[data["arm"]] = inf
            elif kind != "cancelled" and data.get("value") != "missing":
                self._add_outcome(_parse_position(data), data)
            else:
                self.lost[_parse_position(data)] = data["arm"]
        elif kind == "revised":
            self.outcomes = [each for each in self.outcomes if each[0] != _parse_position(data)]
            self._add_outcome(_parse_position(data), data)
            self.state |= self.procedure.rule.create_state(1)
        elif kind == "judged":
            assert self.verdict is None
            evaluation = self.procedure.rule.evaluate_evidence(
                self.state, self.compute_observations()
            )
            assert abs(evaluation.progress.item() - data["progress"]) < 1e-9
            if (verdict := evaluation.verdict.item()) != NONE:
                arm = evaluation.answer.item()
                self.verdict = (
                    self.procedure.hypotheses.verdicts[verdict],
                    None if arm == NONE else arms[arm],
                )
        elif kind == "decided":
            assert (data["verdict"], data["arm"]) == (self.verdict or ("inconclusive", None))
        settled_until = min(self.open, default=self.last_position + 1) - 1
        if settled_until >= max(self.pooled_positions.values(), default=0):
            self.prefix_end = settled_until

    def _add_outcome(self, position, data):
        moments = SufficientStats(**data["added"]) if "added" in data else (1, data["value"], 0, 0)
        self.outcomes.append((position, data["arm"], moments))

    def _compute_stats(self, until):
        by_arm = [
            _merge_moments(
                [
                    part
                    for position, entry_arm, part in self.outcomes
                    if entry_arm == arm and position <= until
                ]
            )
            for arm in self.procedure.hypotheses.arms
        ]
        return SufficientStats(*np.array(by_arm, float).T[:, np.newaxis])

    def _compute_counts_and_costs(self, arms_by_position):
        costs = [
            [
                log(position * (position + 1) / SKIP_BUDGET)
                for position, entry_arm in arms_by_position.items()
                if entry_arm == arm
            ]
            for arm in self.procedure.hypotheses.arms
        ]
        return [np.array([list(map(each, costs))], float) for each in (len, sum)]

    def _count_unmeasured(self):
        """Only a family that fixes its variance checks it, in groups that show some spread."""
        hypotheses = self.procedure.hypotheses
        counts = np.zeros((1, len(hypotheses.arms)))
        if hypotheses.family.is_bounded or hypotheses.family.needs_variance:
            return counts
        for position, arm in {each[:2] for each in self.outcomes}:
            n, total, m2, _ = _merge_moments([e[2] for e in self.outcomes if e[0] == position])
            counts[0, hypotheses.arms.index(arm)] += (n - 1) * bool(total and not m2)
        return counts

    def compute_observations(self):
        pending = self._compute_counts_and_costs(self.open) + self._compute_counts_and_costs(
            self.lost
        )
        return Observations(
            self._compute_stats(inf),
            self._compute_stats(self.prefix_end),
            *pending,
            self._count_unmeasured(),
        )
