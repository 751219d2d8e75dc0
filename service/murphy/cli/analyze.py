"""`murphy analyze`: the analysis of a search structure in a file, as a readable report."""

from collections.abc import Iterator
from pathlib import Path

import click

from murphy.api.schemas.search import AnalysisRequest
from murphy.cli.files import read_document, translate_file_errors
from murphy.json_values import Json
from murphy.search.report import analyze_structure

_MAX_LINES = 40


def analyze_file(path: Path, options: Json) -> Json:
    """The file holds a request, or just its structure."""
    with translate_file_errors(path):
        document = read_document(path, options)
        if isinstance(document, dict) and "structure" not in document:
            option_names = document.keys() & AnalysisRequest().fields.keys()
            document = {key: document.pop(key) for key in option_names} | {"structure": document}
        return analyze_structure(AnalysisRequest().load(document))


def _truncate_lines(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_MAX_LINES])
    if len(lines) > _MAX_LINES:
        yield f"  … and {len(lines) - _MAX_LINES:,} more. --json gives them all."


def _format_steps(strategy: Json) -> Iterator[str]:
    if strategy["form"] == "order":
        yield "Run these in order, skipping any that no longer matter, until the goal is decided:"
        yield from _truncate_lines([f"{n}. {name}" for n, name in enumerate(strategy["order"], 1)])
        return
    if not strategy["nodes"]:
        yield f"Run nothing: the goal is always {strategy['root']}."

    def format_branch(target: int | str) -> str:
        return f"go to {target + 1}" if isinstance(target, int) else f"stop with {target}"

    lines = [
        f"{node['id'] + 1}. Run {node['experiment']}. If it succeeds, "
        f"{format_branch(node['on_success'])}; if not, {format_branch(node['on_failure'])}."
        for node in strategy["nodes"]
    ]
    yield from _truncate_lines(lines)


def _format_strategy(report: Json) -> Iterator[str]:
    if report["strategy"] is None:
        yield "No strategy yet. Give a probability, an estimate or counts for:"
        yield from _truncate_lines(report["missing_estimates"])
        return
    optimality = "optimal" if report["optimal"] else f"none costs under {report['lower_bound']:.6g}"
    yield click.style(f"Expected cost {report['expected_cost']:.6g}", bold=True) + (
        f": {optimality}{' at your estimates' * bool(report['unknown'])} ({report['method']})"
    )
    yield from _format_steps(report["strategy"])
    if regret := report.get("regret"):
        yield (
            f"\nOn your counts, it costs at most {regret['bound']:.4g} more than the true optimum, "
            f"with {100 * regret['confidence']:.6g}% confidence."
        )
    if submitted := report.get("submitted"):
        yield f"\nYours costs {submitted['expected_cost']:.6g}, or {submitted['saving']:.6g} more."
    if step := report.get("next"):
        yield (
            f"\nThe results so far decide the goal: {step['result']}."
            if step["result"]
            else f"\nRun {step['experiment']} next. Cost to come: {step['expected_cost']:.6g}."
        )


def _format_sample_sizes(report: Json) -> Iterator[str]:
    bound = "" if report["max_cost_is_exact"] else "at most "
    yield f"\nRunning everything costs {bound}C = {report['max_cost']:.6g}."
    if not report["unknown"]:
        return
    if report["samples"] is None:
        yield f"Unknown probabilities: {report['unknown']:,}. Give --epsilon to plan their samples."
        return
    theorem, tight = report["samples"]["theorem"], report["samples"]["tight"]
    achieved_epsilon = report["samples"].get("epsilon_after_plan")
    tolerance = f"{achieved_epsilon:.6g}" if achieved_epsilon else "epsilon"
    yield f"Samples to learn a strategy within {tolerance} of the optimum:"
    yield f"  by the theorem: {theorem['total']:,} (N = {theorem['per_experiment']:,} of each)"
    yield f"  by the tight plan: {tight['total']:,}"
    yield from _truncate_lines([f"  {name}: {n:,}" for name, n in tight["per_experiment"].items()])


def format_analysis(report: Json) -> str:
    return "\n".join([*_format_strategy(report), *_format_sample_sizes(report)])
