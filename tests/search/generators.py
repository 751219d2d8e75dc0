"""Seeded random structures of every class: `generate_structure(kind, n, seed)`."""

import random
from dataclasses import replace

import numpy as np

from murphy.search.model import Gate, Setup, Structure
from tests.search.brute_force import ReferenceModel


def build_or(*inputs, cost=0.0):
    return Gate(1, inputs, cost)


def build_and(*inputs, cost=0.0):
    return Gate(len(inputs), inputs, cost)


def build_not(goal):
    return Gate(1, (goal,), negated=True)


def build_structure(goal, p, costs, after=None, requires=None, **fields):
    """`after` and `requires` map an experiment to its prerequisites. Every p is an estimate."""
    experiments = range(len(p))
    return Structure(
        ids=tuple(f"e{i}" for i in experiments),
        costs=np.array(costs, dtype=float),
        probabilities=np.array(p, dtype=float),
        unknown=tuple(experiments),
        goal=goal,
        after=tuple(tuple((after or {}).get(i, ())) for i in experiments),
        requires=tuple(tuple((requires or {}).get(i, ())) for i in experiments),
        **fields,
    )


class StructureGenerator:
    """Odd seeds give ties, zero costs and probabilities of 0 and 1."""

    def __init__(self, n, seed):
        self.n, self.rng, self.is_degenerate = n, random.Random(seed), seed % 2 == 1

    def draw_cost(self):
        return float(self.rng.randint(0, 3)) if self.is_degenerate else self.rng.uniform(0.5, 10)

    def draw_probability(self):
        if self.is_degenerate:
            return self.rng.choice([0, 0.25, 0.5, 0.5, 0.75, 1])
        return self.rng.uniform(0.02, 0.98)

    def draw_permutation(self):
        return self.rng.sample(range(self.n), self.n)

    def build(self, goal, **fields):
        p = [self.draw_probability() for _ in range(self.n)]
        return build_structure(goal, p, [self.draw_cost() for _ in p], **fields)

    def draw_flat_goal(self):
        return self.rng.choice([build_or, build_and])(*self.draw_permutation())

    def draw_formula(self, leaves, kinds, gate_costs=False, negations=False):
        def draw_subformula(items):
            if len(items) == 1:
                return build_not(items[0]) if negations and self.rng.random() < 0.3 else items[0]
            width = self.rng.randint(2, min(4, len(items)))
            cuts = [0, *sorted(self.rng.sample(range(1, len(items)), width - 1)), len(items)]
            inputs = tuple(draw_subformula(items[cuts[k] : cuts[k + 1]]) for k in range(width))
            thresholds = {"or": 1, "and": width, "k": self.rng.randint(1, width)}
            cost = self.draw_cost() if gate_costs and self.rng.random() < 0.6 else 0.0
            gate = Gate(thresholds[self.rng.choice(kinds)], inputs, cost)
            return build_not(gate) if negations and self.rng.random() < 0.15 else gate

        goal = draw_subformula(leaves)
        return goal if isinstance(goal, Gate) else build_or(goal)

    def draw_tree(self, kinds=("and", "or"), **options):
        return self.draw_formula(self.draw_permutation(), kinds, **options)

    def draw_repeating_goal(self, **options):
        leaves = self.draw_permutation() + self.rng.choices(range(self.n), k=self.n // 2 + 1)
        self.rng.shuffle(leaves)
        return self.draw_formula(leaves, ("and", "or", "k"), **options)

    def draw_table(self):
        def draw_row():
            named = self.rng.sample(range(self.n), self.rng.randint(1, min(self.n, 4)))
            return build_and(*(i if self.rng.random() < 0.5 else build_not(i) for i in named))

        return build_or(*(draw_row() for _ in range(self.n)))

    def draw_precedence(self, max_parents=1, share=0.6, order=None):
        order = order or self.draw_permutation()
        return {
            order[k]: sorted({order[self.rng.randrange(k)] for _ in range(max_parents)})
            for k in range(1, self.n)
            if self.rng.random() < share
        }

    def draw_series_parallel(self):
        after = {}

        def draw_subgraph(items):
            if len(items) == 1:
                return items, items
            cut = self.rng.randrange(1, len(items))
            (first, last), (next_first, next_last) = (
                draw_subgraph(items[:cut]),
                draw_subgraph(items[cut:]),
            )
            if self.rng.random() < 0.5:
                return first + next_first, last + next_last
            after.update(dict.fromkeys(next_first, last))
            return first, next_last

        draw_subgraph(self.draw_permutation())
        return after

    def draw_setups(self):
        sizes = [self.rng.randint(1, self.n) for _ in range(2)]
        return tuple(
            Setup(self.draw_cost(), frozenset(self.draw_permutation()[:size])) for size in sizes
        )

    def draw_following_costs(self):
        pairs = [tuple(self.draw_permutation()[:2]) for _ in range(2 * min(self.n, 50))]
        return {pair: self.draw_cost() for pair in pairs if len(pair) == 2}

    def add_sequence_costs(self, structure):
        """Shorter sequences are costed first, so that no cost decreases along a sequence."""
        listed = {}
        model = ReferenceModel(replace(structure, sequence_costs=listed))
        drawn = [tuple(self.draw_permutation()[: self.rng.randint(1, 4)]) for _ in range(12)]
        for sequence in sorted(drawn, key=len):
            spent = 0.0
            for k, i in enumerate(sequence[:-1]):
                spent = model.compute_total_after(sequence[:k], spent, i)
            listed[sequence] = spent + self.draw_cost()
        return model.structure

    def build_with_precedence(self, goal, **fields):
        order = self.draw_permutation()
        after, requires = self.draw_precedence(2, 0.3, order), self.draw_precedence(2, 0.25, order)
        return self.build(goal, after=after, requires=requires, **fields)

    def build_with_all_features(self):
        goal = self.draw_repeating_goal(gate_costs=True, negations=True)
        return self.add_sequence_costs(
            self.build_with_precedence(
                goal, setups=self.draw_setups(), cost_following=self.draw_following_costs()
            )
        )


KINDS = {
    "flat": lambda m: m.build(m.draw_flat_goal()),
    "after_forest": lambda m: m.build(m.draw_flat_goal(), after=m.draw_precedence()),
    "series_parallel": lambda m: m.build(m.draw_flat_goal(), after=m.draw_series_parallel()),
    "after_graph": lambda m: m.build(m.draw_flat_goal(), after=m.draw_precedence(max_parents=3)),
    "one_gate_tree": lambda m: m.build(m.draw_tree([m.rng.choice(["and", "or"])], gate_costs=True)),
    "requires_forest": lambda m: m.build(
        build_or(*m.draw_permutation()), requires=m.draw_precedence()
    ),
    "k_of_n": lambda m: m.build(Gate(m.rng.randint(1, m.n), tuple(m.draw_permutation()))),
    "and_or_tree": lambda m: m.build(m.draw_tree()),
    "gate_cost_tree": lambda m: m.build(m.draw_tree(gate_costs=True)),
    "threshold_tree": lambda m: m.build(m.draw_tree(["k"], negations=True)),
    "repeats": lambda m: m.build(m.draw_repeating_goal(gate_costs=True)),
    "negations": lambda m: m.build(m.draw_repeating_goal(negations=True)),
    "table": lambda m: m.build(m.draw_table()),
    "precedence": lambda m: m.build_with_precedence(m.draw_tree(gate_costs=True)),
    "setups": lambda m: m.build(m.draw_tree(), setups=m.draw_setups()),
    "following": lambda m: m.build(m.draw_tree(), cost_following=m.draw_following_costs()),
    "sequences": lambda m: m.add_sequence_costs(m.build(m.draw_tree())),
    "everything": StructureGenerator.build_with_all_features,
}


def generate_structure(kind, n, seed):
    return KINDS[kind](StructureGenerator(n, seed))


def generate_structures(kind, count, sizes=(2, 3, 4, 5, 6)):
    return [generate_structure(kind, sizes[seed // 2 % len(sizes)], seed) for seed in range(count)]
