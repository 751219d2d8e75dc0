"""What is true of known means, from the documented claims. It imports none of the procedures."""

from collections.abc import Iterator
from math import inf

from murphy.json_values import Json

type Means = dict[str, float]


def evaluate_tree(node: Json | str, means: Means) -> float:
    if isinstance(node, str):
        return means[node]
    combine, children = (min, node["min"]) if "min" in node else (max, node["max"])
    return combine(evaluate_tree(child, means) for child in children)


def compute_overall_value(question: Json, means: Means) -> float:
    """The quantity that the status's `interval` is for."""
    if "tree" in question:
        return evaluate_tree(question["tree"], means)
    return (min if question.get("of", question.get("goal")) == "min" else max)(means.values())


def compute_move_values(question: Json, means: Means) -> Means:
    return {move["id"]: evaluate_tree(move, means) for move in question["tree"]["max"]}


def is_verdict_wrong(design: Json, means: Means, decision: Json) -> bool:
    question, epsilon, arm = design["question"], design.get("epsilon", 0), decision["arm"]
    sign = -1 if question.get("goal") == "min" else 1
    match question["type"], decision["verdict"]:
        case _, "inconclusive":
            return False
        case "threshold", verdict:
            sign = 1 if verdict == "above" else -1
            claimed = [compute_overall_value(question, means), *([means[arm]] if arm else [])]
            return any(sign * (value - question["threshold"]) <= -epsilon for value in claimed)
        case "best_move", "winner":
            values = compute_move_values(question, means)
            return max(values.values()) - values[arm] > epsilon
        case "best_arm", "winner":
            return max(sign * (mean - means[arm]) for mean in means.values()) > epsilon
        case "beats_control", verdict:
            control = means[question["control"]]
            margin = question.get("margin", 0) + question.get("relative_margin", 0) * abs(control)
            leads = {name: sign * (mean - control) - margin for name, mean in means.items()}
            del leads[question["control"]]
            return leads[arm] <= 0 if verdict == "beats_control" else max(leads.values()) > epsilon
        case "best_strategy", "strategy":
            # Valid for an `or` of two experiments with unit costs.
            return max(means.values()) - means[_get_first_experiment(decision)] > epsilon
    raise ValueError(f"No oracle for verdict {decision['verdict']!r} of {question['type']!r}.")


def _get_first_experiment(decision: Json) -> str:
    strategy = decision["strategy"]
    if "order" in strategy:
        return strategy["order"][0]
    return next(node["experiment"] for node in strategy["nodes"] if node["id"] == strategy["root"])


def get_bounds(interval: list[float | None]) -> tuple[float, float]:
    lower, upper = interval
    return -inf if lower is None else lower, inf if upper is None else upper


def check_coverage(
    status: Json, means: Means, offset_range: tuple[float, float] = (0, 0)
) -> Iterator[tuple[str, bool]]:
    """Yield the kind of each interval in `status`, and whether it covers its true value.

    Under drift, a mean has had all values in `mean + offset_range`, and any of them counts.
    """
    question = status["question"]

    def is_covered(interval: list, value: float, offsets=offset_range) -> bool:
        lower, upper = get_bounds(interval)
        return lower <= value + offsets[1] and value + offsets[0] <= upper

    for arm in status["arms"]:
        yield "arm", is_covered(arm["interval"], means[arm["id"]])
        if "lift_interval" in arm:
            lift = means[arm["id"]] - means[question["control"]]
            yield "lift", is_covered(arm["lift_interval"], lift, (0, 0))
    if status["interval"]:
        yield "overall", is_covered(status["interval"], compute_overall_value(question, means))
    for move in status.get("moves", ()):
        yield "move", is_covered(move["interval"], compute_move_values(question, means)[move["id"]])


def list_contradictions(status: Json, has_drift: bool = False) -> list[str]:
    """The intervals in `status` that contradict the verdict, or the estimates beside them."""
    question, contradictions = status["question"], []
    means = {arm["id"]: arm["mean"] for arm in status["arms"]}

    def check_interval(name: str, interval: list, estimate: float | None) -> None:
        lower, upper = get_bounds(interval)
        if lower >= upper:
            contradictions.append(f"{name} is empty or a single point")
        elif estimate is not None and not lower <= estimate <= upper:
            contradictions.append(f"{name} excludes its estimate")

    for arm in status["arms"]:
        check_interval("an arm's interval", arm["interval"], arm["mean"])
        if "lift_interval" in arm:
            check_interval("lift_interval", arm["lift_interval"], arm["lift"])
            control = means[question["control"]]
            # Under drift, the difference of pooled means does not estimate the lift.
            if not has_drift and None not in (arm["mean"], control):
                lower, upper = get_bounds(arm["lift_interval"])
                if not lower <= arm["mean"] - control <= upper:
                    contradictions.append("lift_interval excludes the difference of the means")
    if None not in means.values():
        if status["interval"]:
            check_interval("interval", status["interval"], compute_overall_value(question, means))
        for move in status.get("moves", ()):
            value = compute_move_values(question, means)[move["id"]]
            check_interval("a move's interval", move["interval"], value)
    if (
        status["decision"]
        and status["decision_supported"] is not False
        and _refutes_verdict(status)
    ):
        contradictions.append("an interval excludes every value that the verdict claims")
    return contradictions


def _refutes_verdict(status: Json) -> bool:
    question, epsilon, decision = status["question"], status["epsilon"], status["decision"]
    sign = -1 if question.get("goal") == "min" else 1
    lifts = {
        arm["id"]: sorted(sign * bound for bound in get_bounds(arm["lift_interval"]))
        for arm in status["arms"]
        if "lift_interval" in arm
    }
    margin = question.get("margin", 0)
    match decision["verdict"]:
        case "above":
            return get_bounds(status["interval"])[1] < question["threshold"] - epsilon
        case "below":
            return get_bounds(status["interval"])[0] > question["threshold"] + epsilon
        case "beats_control":
            return lifts[decision["arm"]][1] < margin
        case "none_beats_control" if "relative_margin" not in question:
            return any(lower > margin + epsilon for lower, _ in lifts.values())
        case "winner" if "moves" in status:
            moves = {move["id"]: get_bounds(move["interval"]) for move in status["moves"]}
            return any(lower > moves[decision["arm"]][1] + epsilon for lower, _ in moves.values())
        case "winner" if lifts:
            winner_upper = lifts.get(decision["arm"], (0, 0))[1]
            return any(lower > winner_upper + epsilon for lower, _ in [(0, 0), *lifts.values()])
    return False
