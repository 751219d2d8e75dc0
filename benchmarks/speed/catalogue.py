"""The features to time, with their usual sizes and their interfaces."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks.speed import cases, designs
from benchmarks.speed.harness import Harness

HTTP, COMMAND = ("HTTP",), ("command",)
HTTP_AND_CLIENT = (*HTTP, "client")
ALL = (*HTTP_AND_CLIENT, *COMMAND)


class Feature(NamedTuple):
    name: str
    usual_size: int
    unit: str
    interfaces: tuple[str, ...]
    prepare: Callable[[Harness, int], cases.Case]
    uses_database: bool = True  # If not, it is timed beside the first database only.


_LOOPS = {
    "`threshold`": designs.build_threshold,
    "`best_arm`": designs.build_best_arm,
    "`beats_control`": designs.build_beats_control,
    "`best_move`": designs.build_best_move,
    "`threshold` of a tree": designs.build_tree_threshold,
}
_SIMULATED = {
    "threshold": {"type": "threshold", "of": "max", "threshold": 0.2},
    "best_arm": {"type": "best_arm"},
}

FEATURES = [
    # These see the whole database, so they come before the others add to it.
    Feature("List tests", 30, "tests", ALL, cases.prepare_list_tests),
    Feature("List keys", 10, "keys", ALL, cases.prepare_list_keys),
    Feature("Back up", 1000, "outcomes", COMMAND, cases.prepare_backup),
    Feature("Restore", 1000, "outcomes", COMMAND, cases.prepare_restore),
    #
    Feature("Create a test", 10, "arms", HTTP_AND_CLIENT, cases.prepare_create_test),
    *(
        Feature(
            f"{cases.CYCLES} cycles, {name}",
            10,
            "arms",
            HTTP_AND_CLIENT,
            partial(cases.prepare_cycles, design),
        )
        for name, design in _LOOPS.items()
    ),
    Feature("Cycles, `tolerated_dose`", 9, "patients", HTTP_AND_CLIENT, cases.prepare_dose_cycles),
    *(
        Feature(
            "Cycles, `best_strategy`",
            5,
            mode,
            HTTP_AND_CLIENT,
            partial(cases.prepare_strategy_cycles, mode),
        )
        for mode in ("samples", "searches")
    ),
    Feature("Assign a batch", 500, "units", HTTP_AND_CLIENT, cases.prepare_assign_units),
    Feature("Report a batch", 500, "outcomes", HTTP_AND_CLIENT, cases.prepare_report_batch),
    Feature("Upload CSV", 1000, "rows", HTTP, cases.prepare_upload),
    Feature("Fetch an allocation, report totals", 10, "arms", HTTP, cases.prepare_allocation),
    Feature(f"OFREP, {cases.CYCLES} new units twice", 10, "arms", HTTP, cases.prepare_one_flag),
    Feature("OFREP, all flags", 10, "flags", HTTP, cases.prepare_all_flags),
    Feature("Void", 100, "units", HTTP, cases.prepare_void),
    Feature("Stop and delete", 200, "outcomes", HTTP_AND_CLIENT, cases.prepare_stop_and_delete),
    Feature(
        "Status, `threshold`",
        10,
        "arms",
        ALL,
        partial(cases.prepare_status, designs.build_threshold),
    ),
    Feature(
        "Status, `best_arm`",
        10,
        "arms",
        HTTP_AND_CLIENT,
        partial(cases.prepare_status, designs.build_best_arm),
    ),
    Feature(
        "Status, `best_move`",
        10,
        "arms",
        HTTP_AND_CLIENT,
        partial(cases.prepare_status, designs.build_best_move),
    ),
    Feature("List assignments", 1000, "outcomes", HTTP_AND_CLIENT, cases.prepare_list_assignments),
    Feature("Read the log", 1000, "outcomes", HTTP_AND_CLIENT, cases.prepare_read_log),
    Feature("Dashboard data", 1000, "outcomes", HTTP, cases.prepare_dashboard_data),
    Feature("Export CSV", 1000, "outcomes", ALL, partial(cases.prepare_export, "csv")),
    Feature("Export JSON Lines", 1000, "outcomes", ALL, partial(cases.prepare_export, "jsonl")),
    Feature(
        "Verify, batches of 100",
        1000,
        "outcomes",
        COMMAND,
        partial(cases.prepare_verify, True),
        False,
    ),
    Feature(
        "Verify, single requests",
        100,
        "outcomes",
        COMMAND,
        partial(cases.prepare_verify, False),
        False,
    ),
    Feature("Correct an outcome", 1000, "outcomes", HTTP_AND_CLIENT, cases.prepare_correction),
    Feature("Create a key", 10, "keys", ALL, cases.prepare_create_key),
    Feature("Stop tests, deliver webhooks", 5, "tests", HTTP, cases.prepare_webhooks),
    Feature("Analyse a search", 100, "experiments", ALL, cases.prepare_analysis, False),
    *(
        Feature(
            f"Simulate `{name}`",
            100,
            "runs",
            ALL,
            partial(cases.prepare_simulation, question),
            False,
        )
        for name, question in _SIMULATED.items()
    ),
    Feature("Dose protocol", 36, "patients", HTTP, cases.prepare_protocol, False),
]
