"""A reference implementation by plain recursion, which shares only its types with the service."""

from itertools import permutations, product

from murphy.search.model import FAILURE, SUCCESS, Gate, Order


def collect_leaves(goal):
    if not isinstance(goal, Gate):
        return {goal}
    return set().union(*map(collect_leaves, goal.inputs))


def list_gates(goal):
    if not isinstance(goal, Gate):
        return []
    return [goal, *(gate for child in goal.inputs for gate in list_gates(child))]


def evaluate_goal(goal, known):
    """True, False, or None if the inputs leave the gate undecided."""
    if not isinstance(goal, Gate):
        return known.get(goal)
    inputs = [evaluate_goal(child, known) for child in goal.inputs]
    if inputs.count(True) >= goal.threshold:
        return not goal.negated
    if len(inputs) - inputs.count(False) < goal.threshold:
        return goal.negated
    return None


class ReferenceModel:
    def __init__(self, structure):
        self.structure = structure
        self.experiments = range(len(structure.ids))
        self.shared_masks = [
            (g.cost, collect_leaves(g)) for g in list_gates(structure.goal) if g.cost
        ]
        self.shared_masks += [(setup.cost, set(setup.experiments)) for setup in structure.setups]
        self.result_cache = {}

    def propagate_failures(self, results):
        """The results, and the failures that `requires` implies."""
        known = dict(results)
        while blocked := [
            i
            for i in self.experiments
            if i not in known and any(known.get(j) is False for j in self.structure.requires[i])
        ]:
            known.update(dict.fromkeys(blocked, False))
        return known

    def list_ready(self, known):
        return [
            i
            for i in self.experiments
            if i not in known
            and all(j in known for j in self.structure.after[i])
            and all(known.get(j) for j in self.structure.requires[i])
        ]

    def get_result(self, known):
        """The goal's value if every way to finish agrees on it, else None."""
        key = frozenset(known.items())
        if key not in self.result_cache:
            result = evaluate_goal(self.structure.goal, known)
            if result is None:
                i = self.list_ready(known)[0]
                result = self.get_result(self.propagate_failures({**known, i: True}))
                if result is not None and result != self.get_result(
                    self.propagate_failures({**known, i: False})
                ):
                    result = None
            self.result_cache[key] = result
        return self.result_cache[key]

    def compute_total_after(self, sequence, spent, i):
        """The total cost of `sequence`, which cost `spent`, and then i."""
        structure = self.structure
        if (*sequence, i) in structure.sequence_costs:
            return structure.sequence_costs[(*sequence, i)]
        previous = sequence[-1] if sequence else None
        own = structure.cost_following.get((previous, i), structure.costs[i])
        shared_costs = (
            cost
            for cost, members in self.shared_masks
            if i in members and members.isdisjoint(sequence)
        )
        return spent + float(own) + sum(shared_costs)

    def find_needed(self, known):
        def collect_undecided_leaves(goal):
            if evaluate_goal(goal, known) is not None:
                return set()
            if not isinstance(goal, Gate):
                return {goal}
            return set().union(*map(collect_undecided_leaves, goal.inputs))

        needed = collect_undecided_leaves(self.structure.goal)
        queue = list(needed)
        for i in queue:
            for j in (*self.structure.after[i], *self.structure.requires[i]):
                if j not in known and j not in needed:
                    needed.add(j)
                    queue.append(j)
        return needed


def compute_optimum(structure, p=None):
    """The minimum expected cost of any strategy."""
    p = [float(x) for x in (structure.probabilities if p is None else p)]
    model = ReferenceModel(structure)
    longest = max(map(len, structure.sequence_costs), default=0)
    memo = {}

    def compute_cost_to_go(results, sequence, spent):
        known = model.propagate_failures(results)
        if model.get_result(known) is not None:
            return 0.0
        last = sequence[-1:] if structure.cost_following else ()
        key = (frozenset(results.items()), sequence if len(sequence) < longest else last)
        if key not in memo:
            options = []
            for i in model.list_ready(known):
                total = model.compute_total_after(sequence, spent, i)
                if_success = compute_cost_to_go({**results, i: True}, (*sequence, i), total)
                if_failure = compute_cost_to_go({**results, i: False}, (*sequence, i), total)
                options.append(total - spent + p[i] * if_success + (1 - p[i]) * if_failure)
            memo[key] = min(options)
        return memo[key]

    return compute_cost_to_go({}, (), 0.0)


def evaluate_strategy(structure, strategy, p=None):
    """Follow a strategy over all outcomes, check its steps and results, and return its cost."""
    p = structure.probabilities if p is None else p
    model = ReferenceModel(structure)

    def visit_node(index, results, sequence, spent):
        known = model.propagate_failures(results)
        result = model.get_result(known)
        if isinstance(strategy, Order):
            if result is not None:
                return spent
            choices = model.find_needed(known) & set(model.list_ready(known))
            i = next((i for i in strategy.experiments if i in choices), None)
            assert i is not None, f"the order has nothing to run after {results}"
            on_success = on_failure = None
        else:
            if index in (SUCCESS, FAILURE):
                assert result is (index == SUCCESS), f"wrong or early result after {results}"
                return spent
            assert result is None, f"continues although {results} decides the goal"
            i, on_success, on_failure = strategy.nodes[index]
            assert i in model.list_ready(known), f"{i} may not run after {results}"
            assert all(target < 0 or target > index for target in (on_success, on_failure)), (
                "backward edge"
            )
        total = model.compute_total_after(sequence, spent, i)
        if_success = visit_node(on_success, {**results, i: True}, (*sequence, i), total)
        if_failure = visit_node(on_failure, {**results, i: False}, (*sequence, i), total)
        return p[i] * if_success + (1 - p[i]) * if_failure

    return float(visit_node(None if isinstance(strategy, Order) else strategy.root, {}, (), 0.0))


def compute_max_total_cost(structure):
    """C: the maximum total cost of running experiments, regardless of the goal."""
    model = ReferenceModel(structure)

    def compute_max_total(results, sequence, spent):
        steps = product(model.list_ready(model.propagate_failures(results)), (True, False))
        return max(
            (
                compute_max_total(
                    {**results, i: outcome},
                    (*sequence, i),
                    model.compute_total_after(sequence, spent, i),
                )
                for i, outcome in steps
                if outcome or any(structure.requires)
            ),
            default=spent,
        )

    return compute_max_total({}, (), 0.0)


def list_depth_first_orders(goal):
    """Every order of a goal without repeats that keeps each gate's experiments together."""
    if not isinstance(goal, Gate):
        return [(goal,)]
    return [
        sum(children, ())
        for inputs in permutations(goal.inputs)
        for children in product(*map(list_depth_first_orders, inputs))
    ]
