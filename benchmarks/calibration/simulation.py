"""One seeded run of a scenario, from the test's creation to its last status."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from benchmarks.calibration import oracle
from benchmarks.calibration.assigners import ASSIGNERS
from benchmarks.calibration.distributions import Distribution
from benchmarks.calibration.driver import DAY_SECONDS, Driver
from benchmarks.calibration.forms import FORMS
from murphy.errors import RequestError
from murphy.json_values import Json


@dataclass(frozen=True)
class Schedule:
    horizon: int
    min_batch_size: int = 20
    growth: float = 0.25  # a batch's size, as a share of the units so far
    single_count: int = 0  # the first units, which are batches of one
    interim_sizes: tuple[int, ...] = (20, 150)  # the status is read on reaching each

    def compute_batch_size(self, unit_count: int) -> int:
        if unit_count < self.single_count:
            return 1
        size = max(self.min_batch_size, int(self.growth * unit_count))
        return min(size, self.horizon - unit_count)


@dataclass(frozen=True)
class Scenario:
    name: str  # unique, as it seeds the runs
    design: Json
    means: dict[str, float]
    data: Distribution
    assigner: str
    form: str
    schedule: Schedule
    continues_after_stop: bool = False
    # From a run's statuses, the last one final, to whether a scenario-specific fault occurred.
    detect_fault: Callable[[list[Json]], bool] | None = None

    def build_design(self, seed: int) -> Json:
        outcome = self.data.outcome | FORMS[self.form].outcome_fields
        assignment = ASSIGNERS[self.assigner].build_design_fields(list(self.means))
        return self.design | assignment | {"outcome": outcome, "seed": seed}


@dataclass
class Run:
    refusal: str | None = None
    is_decided: bool = False
    is_wrong: bool = False
    guarantee: str | None = None
    size: int = 0
    has_fault: bool = False
    interval_level: float = 0.0
    # By ("final" or "interim", kind of interval): the share of those intervals that cover.
    coverage: dict[tuple[str, str], float] = field(default_factory=dict)
    contradictions: set[str] = field(default_factory=set)
    blockers: set[str] = field(default_factory=set)  # the final `waiting_for` reasons


def simulate_run(scenario: Scenario, seed: int, index: int, rule_version: int | None) -> Run:
    rng = np.random.default_rng([seed, crc32(scenario.name.encode()), index])
    try:
        driver = Driver(scenario.build_design(int(rng.integers(2**62))), rule_version)
        return _drive_test(scenario, driver, rng)
    except RequestError as error:
        return Run(refusal=error.detail)


def _drive_test(scenario: Scenario, driver: Driver, rng: np.random.Generator) -> Run:
    arms, means = list(scenario.means), np.array(list(scenario.means.values()))
    assigner = ASSIGNERS[scenario.assigner](driver, rng, arms)
    form, schedule = FORMS[scenario.form](driver, rng, arms), scenario.schedule
    interim_sizes = schedule.interim_sizes if form.is_interim_data_correct else ()
    statuses, offset_ranges = [], []
    unit_count, day, size, offset_range = 0, 0, None, (np.inf, -np.inf)
    while unit_count < schedule.horizon and (scenario.continues_after_stop or not driver.decision):
        batch_size = schedule.compute_batch_size(unit_count)
        batch = assigner.assign_batch(unit_count, batch_size, unit_count / schedule.horizon)
        if not len(batch.arm_indices):
            break
        start, unit_count = unit_count, unit_count + len(batch.arm_indices)
        offsets = scenario.data.compute_offsets(
            np.arange(start, unit_count) / schedule.horizon, day
        )
        offset_range = min(offset_range[0], offsets.min()), max(offset_range[1], offsets.max())
        batch.values = scenario.data.draw_values(rng, means[batch.arm_indices] + offsets)
        assigner.record_values(batch)
        form.report_batch(batch)
        driver.run_due_review()
        driver.advance_clock(DAY_SECONDS)
        day += 1
        is_last = unit_count >= schedule.horizon or driver.decision
        if not is_last and any(start < each <= unit_count for each in interim_sizes):
            statuses.append(driver.get_status())
            offset_ranges.append(offset_range)
    if driver.decision:
        size = form.get_size()
    form.finish_run()
    statuses.append(driver.get_status())
    offset_ranges.append(offset_range)

    counted_means = dict(zip(arms, form.compute_counted_means(means).tolist(), strict=True))
    run = _score_statuses(scenario, statuses, counted_means, offset_ranges)
    run.size = (driver.decision or statuses[-1])["observations"] if size is None else size
    return run


def _score_statuses(
    scenario: Scenario, statuses: list[Json], counted_means: oracle.Means, offset_ranges: list
) -> Run:
    final = statuses[-1]
    run = Run(interval_level=final["interval_level"])
    run.blockers = {blocker["reason"] for blocker in final["waiting_for"]}
    if (decision := final["decision"]) and decision["verdict"] != "inconclusive":
        run.is_decided, run.guarantee = True, decision["guarantee"]
        run.is_wrong = oracle.is_verdict_wrong(scenario.design, scenario.means, decision)
    covered = defaultdict(list)
    for status, offset_range in zip(statuses, offset_ranges, strict=True):
        for kind, is_covered in oracle.check_coverage(status, counted_means, offset_range):
            covered["final" if status is final else "interim", kind].append(is_covered)
        run.contradictions.update(oracle.list_contradictions(status, bool(scenario.data.drift)))
    run.coverage = {key: sum(each) / len(each) for key, each in covered.items()}
    run.has_fault = bool(scenario.detect_fault and scenario.detect_fault(statuses))
    return run
