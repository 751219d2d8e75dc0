"""Tests that never end, and outcomes for them.

Outcomes are fair coins, so the means equal the threshold and each other. With a tiny δ the
rule is evaluated every time, and never stops.
"""

import random
from typing import Any

from benchmarks.speed.bare_client import BareClient
from benchmarks.speed.report import check_equal
from murphy.api.limits import BATCH
from murphy.client import Client

Api = BareClient | Client
ARMS = 10
EXPERIMENTS = 4


def build_arm_ids(count: int) -> list[str]:
    return [f"a{index}" for index in range(count)]


def build_endless_design(question: dict, **design: Any) -> dict:
    return {"question": question, "delta": 1e-30, **design}


def build_threshold(arms: int = ARMS, **outcome: Any) -> dict:
    question = {"type": "threshold", "of": "min", "threshold": 0.5}
    return build_endless_design(
        question, arms=build_arm_ids(arms), outcome={"family": "gaussian", "sigma": 1} | outcome
    )


def build_best_arm(arms: int = ARMS) -> dict:
    return build_endless_design({"type": "best_arm"}, arms=build_arm_ids(arms))


def build_beats_control(arms: int = ARMS) -> dict:
    return build_endless_design(
        {"type": "beats_control", "control": "a0", "goal": "max"}, arms=build_arm_ids(arms)
    )


def _build_tree(leaves: int) -> dict:
    pairs = [[f"a{move}", f"b{move}"] for move in range(max(2, leaves // 2))]
    return {"max": [{"min": pair} for pair in pairs]}


def build_best_move(leaves: int = ARMS) -> dict:
    return build_endless_design({"type": "best_move", "tree": _build_tree(leaves)})


def build_tree_threshold(leaves: int = ARMS) -> dict:
    return build_endless_design(
        {"type": "threshold", "threshold": 0.5, "tree": _build_tree(leaves)}
    )


def build_best_strategy(mode: str) -> dict:
    experiments = [{"id": name, "cost": 1} for name in build_arm_ids(EXPERIMENTS)]
    structure = {"experiments": experiments, "goal": {"or": build_arm_ids(EXPERIMENTS)}}
    return build_endless_design(
        {"type": "best_strategy", "structure": structure, "mode": mode}, epsilon=1e-3
    )


def build_tolerated_dose(patients: int) -> dict:
    return {
        "question": {"type": "tolerated_dose", "target": 0.3},
        "arms": [{"id": name, "dose": dose} for dose, name in enumerate(build_arm_ids(5), 1)],
        "safety": {"target": 0.3, "cohort_size": 3},
        "stopping": {"max_observations": patients},
    }


def draw_bit() -> int:
    return random.getrandbits(1)


def draw_outcome(assignment: str) -> dict:
    return {"assignment": assignment, "value": draw_bit()}


def create_test(api: Api, design: dict) -> str:
    return api.create_test(design)["id"]


def create_assignments(api: Api, test: str, count: int) -> list[str]:
    responses = (
        api.assign(test, count=min(BATCH, count - offset)) for offset in range(0, count, BATCH)
    )
    ids = [each["id"] for response in responses for each in response["assignments"]]
    check_equal("Assignments", len(ids), count)
    return ids


def create_with_outcomes(api: Api, design: dict, outcomes: int, batch: int = BATCH) -> str:
    """A new test with this many single outcomes, each on its own assignment."""
    test = create_test(api, design)
    for offset in range(0, outcomes, batch):
        api.report(
            test,
            list(map(draw_outcome, create_assignments(api, test, min(batch, outcomes - offset)))),
        )
    check_stored_outcomes(api, test, outcomes)
    return test


def check_stored_outcomes(api: Api, test: str, outcomes: int) -> dict:
    status = api.test(test)
    check_equal("Stored outcomes", status["observations"], outcomes)
    check_equal("The test's status", status["status"], "running")
    return status
