"""Scoring simulated outcomes under the allocations that they were drawn from."""

import numpy as np

from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import ProcedureState
from murphy.simulation.reporters import Reports
from murphy.stats.arrays import Floats, Ints
from murphy.stats.sufficient_stats import SufficientStats


def _build_constant_stats(counts: Floats, values: Floats) -> SufficientStats:
    return SufficientStats(counts, counts * values, *np.zeros((2, len(counts))))


def _add_settled_scores(state: ProcedureState, scores: Floats) -> None:
    """With no assignment open, the prefix is everything seen."""
    state["scores"] = state["scores"] + scores
    state["prefix_scores"] = state["scores"].copy()


class ScoreAccumulator:
    """For delayed outcomes, it keeps each allocation until they have all joined the prefix."""

    def __init__(self, procedure: AllocationProcedure, state: ProcedureState) -> None:
        self._scorer, self._get_parameters = procedure.rule.scorer, procedure.sampler.get_parameters
        # These arrays have a row for each kept allocation, except `_current_ids`, which is by run.
        self._history = {name: array.copy() for name, array in self._get_parameters(state).items()}
        self._next_id = runs = len(state["version"])
        self._ids, self._runs, self._current_ids = (np.arange(runs) for _ in range(3))
        self._unsettled = np.zeros(runs, np.int64)

    def _score_counts(self, parameters: ProcedureState, counts: Ints, values: Floats) -> Floats:
        """`counts` has the shape (rows of `parameters`, arms, values)."""
        rows, arms, value_indices = cells = counts.nonzero()
        stats = _build_constant_stats(counts[cells].astype(float), values[value_indices])
        return self._scorer.score_outcomes(parameters, rows, arms, stats)

    def _score_reports(self, parameters: ProcedureState, rows: Ints, reports: Reports) -> Floats:
        (_, arms, values, _), width = reports, len(self._scorer.arms)
        # Where all outcomes are one of two values, equal ones are scored together.
        if np.isin(values, extremes := np.array([values.min(), values.max()])).all():
            cells = (rows * width + arms) * 2 + (values > extremes[0])
            counts = np.bincount(cells, minlength=len(parameters["version"]) * width * 2)
            return self._score_counts(parameters, counts.reshape(-1, width, 2), extremes)
        stats = _build_constant_stats(np.ones(len(values)), values)
        return self._scorer.score_outcomes(parameters, rows, arms, stats)

    def add_counts(self, state: ProcedureState, counts: Ints, values: Floats) -> None:
        _add_settled_scores(state, self._score_counts(self._get_parameters(state), counts, values))

    def add_immediate_reports(self, state: ProcedureState, reports: Reports) -> None:
        scores = self._score_reports(self._get_parameters(state), reports.runs, reports)
        _add_settled_scores(state, scores)

    def register_assignments(self, state: ProcedureState, count: int) -> Ints:
        """For each run, the id of the allocation that these `count` assignments come from."""
        known = self._history["version"][self._ids.searchsorted(self._current_ids)]
        if (changed := np.flatnonzero(state["version"] != known)).size:
            self._current_ids[changed] = self._next_id + np.arange(len(changed))
            self._next_id += len(changed)
            is_current = np.isin(self._ids, self._current_ids)
            self._retain_rows(np.flatnonzero(self._unsettled | is_current))
            for name, array in self._history.items():
                self._history[name] = np.concatenate([array, state[name][changed]])
            self._ids = np.append(self._ids, self._current_ids[changed])
            self._runs = np.append(self._runs, changed)
            self._unsettled = np.pad(self._unsettled, (0, len(changed)))
        self._unsettled[self._ids.searchsorted(self._current_ids)] += count
        return self._current_ids

    def add_delayed_reports(self, state: ProcedureState, seen: Reports, settled: Reports) -> None:
        self._add_scores(state, "scores", seen)
        self._unsettled -= self._add_scores(state, "prefix_scores", settled)

    def _add_scores(self, state: ProcedureState, name: str, reports: Reports) -> Ints:
        """Returns the number of `reports` under each allocation."""
        rows = self._ids.searchsorted(np.asarray(reports.allocation_ids))
        counts = np.bincount(rows, minlength=len(self._ids))
        if rows.size:
            used = np.flatnonzero(counts)
            parameters = {field: array[used] for field, array in self._history.items()}
            scores = self._score_reports(parameters, used.searchsorted(rows), reports)
            state[name] = state[name].copy()
            np.add.at(state[name], self._runs[used], scores)
        return counts

    def _retain_rows(self, rows: Ints) -> None:
        self._history = {name: array[rows] for name, array in self._history.items()}
        self._ids, self._runs = self._ids[rows], self._runs[rows]
        self._unsettled = self._unsettled[rows]

    def retain_runs(self, runs: Ints) -> None:
        self._retain_rows(np.flatnonzero(np.isin(self._runs, runs)))
        self._runs, self._current_ids = runs.searchsorted(self._runs), self._current_ids[runs]
