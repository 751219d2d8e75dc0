"""Which move at the root of a min/max tree is best, give or take ε?"""

import numpy as np

from murphy import log_messages
from murphy.design import Design, Question
from murphy.json_values import Json, nullify_infinite
from murphy.procedures.game_trees import compute_tree_intervals, list_move_ids, parse_tree
from murphy.procedures.interfaces import (
    MAX_PROJECTED_LEADERS,
    Evaluation,
    Hypotheses,
    Intervals,
    Oracle,
    Procedure,
    ProcedureState,
    StoppingRule,
    list_contrast_directions,
)
from murphy.procedures.move_comparison import MoveComparison, MoveSampler, create_move_mixture
from murphy.procedures.samplers import UniformSampler
from murphy.procedures.validation import require_epsilon_in_range, require_mixture_rule
from murphy.stats.arrays import ABOVE, Floats
from murphy.stats.observations import Observations
from murphy.stats.oracles import solve_maximin_oracle
from murphy.stats.tree_stopping import TreeRule
from murphy.stats.trees import Branch, Forest, is_flat, list_leaves, simplify_tree


class BestMoveQuestion(Question, frozen=True, tag="best_move"):
    verdicts = ("winner",)
    samplers = ("murphy", "uniform")

    tree: Json

    def list_arms(self) -> list[str]:
        return parse_tree(self.tree).leaves


class BestMoveHypotheses(Hypotheses):
    def __init__(self, design: Design[BestMoveQuestion], version: int) -> None:
        super().__init__(design, version)
        require_mixture_rule(design, "For this tree")
        require_epsilon_in_range(design, self.family)
        self.root, leaves = parse_tree(design.question.tree)
        self.answers = list_move_ids(design.question.tree, leaves)
        self.moves = [simplify_tree(move) for move in self.root.children]
        self.forest = Forest(self.moves)
        self._best = "highest" if self.root.side == ABOVE else "lowest"

    def describe_question(self) -> str:
        return self.format_question(
            f"Which of {len(self.moves):,} moves in a tree of {len(self.arms):,} leaves has the "
            f"{self._best} value"
        )

    def describe_verdict(self, verdict: str, answer: str | None) -> str:
        text = log_messages.NEAR_BEST_MOVE_CLAIM if self.epsilon else log_messages.BEST_MOVE_CLAIM
        return text.format(arm=answer, best=self._best, epsilon=self.epsilon)

    def is_wrong(self, means: Floats, verdict: str, answer: int, state: ProcedureState) -> bool:
        scores = self.root.side * self.forest.compute_root_values(means)
        return bool(scores[answer] + self.epsilon < scores.max())

    def solve_oracle(self, means: Floats) -> Oracle | None:
        side = self.root.side
        for move in self.moves:
            if isinstance(move, Branch) and (move.side == side or not is_flat(move)):
                return None
        groups = [list_leaves(move) for move in self.moves]
        solution = solve_maximin_oracle(self.family, groups, means, self.epsilon, side)
        return solution and Oracle(*solution)

    def list_decisive_directions(self, means: Floats) -> list[Floats]:
        side = self.root.side
        ranking = np.argsort(-side * self.forest.compute_root_values(means), kind="stable")
        leaders = ranking[:MAX_PROJECTED_LEADERS, np.newaxis]
        return list_contrast_directions(self.forest.tree_of_leaf == leaders, side)


class BestMoveRule(StoppingRule[BestMoveHypotheses]):
    def __init__(self, hypotheses: BestMoveHypotheses) -> None:
        super().__init__(hypotheses)
        mixture, root = create_move_mixture(hypotheses), hypotheses.root
        self.comparison = MoveComparison(hypotheses, mixture, hypotheses.forest, root.side)
        self._root_test = TreeRule(mixture, hypotheses.delta, Forest([simplify_tree(root)]))

    def create_state(self, runs: int) -> ProcedureState:
        return self.comparison.create_state(runs)

    def evaluate_evidence(self, state: ProcedureState, observed: Observations) -> Evaluation:
        return self.comparison.evaluate_evidence(state, observed)

    def compute_intervals(self, state: ProcedureState, observed: Observations) -> Intervals:
        return compute_tree_intervals(self._root_test, self.hypotheses.delta, observed)

    def build_details(self, state: ProcedureState, observed: Observations) -> Json:
        counts = np.bincount(self.hypotheses.forest.tree_of_leaf, observed.seen.n[0]).tolist()
        intervals = self.comparison.test.trees.compute_intervals(observed).T.tolist()
        moves = [
            {"id": name, "observations": int(count), "interval": nullify_infinite(interval)}
            for name, count, interval in zip(
                self.hypotheses.answers, counts, intervals, strict=True
            )
        ]
        return {"moves": moves}


def build_procedure(design: Design[BestMoveQuestion], version: int) -> Procedure:
    rule = BestMoveRule(BestMoveHypotheses(design, version))
    is_uniform = design.sampling.rule == "uniform"
    return Procedure(UniformSampler() if is_uniform else MoveSampler(rule.comparison), rule)
