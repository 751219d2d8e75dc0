"""A cell's result as text."""

from benchmarks.calibration.measurement import Estimate, Result


def _format_rate(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.1f}±{100 * estimate.standard_error:.1f}%"


def _format_coverage(result: Result, look: str) -> str:
    estimates = ((kind, each) for (name, kind), each in result.coverage.items() if name == look)
    return ", ".join(f"{kind} {_format_rate(estimate)}" for kind, estimate in estimates)


def format_result(result: Result) -> str:
    flags = result.list_flags()
    heading = f"{'FLAG' if flags else 'ok  '} {result.cell.name} ({result.cpu_seconds:.1f} s)"
    lines = [heading + (f" [{', '.join(flags)}]" if flags else "")]
    rates = {
        "wrong": result.error_rate,
        "labelled exact": result.exact_share,
        "fault": result.fault_rate,
        "decided": result.decided_share,
    }
    figures = [f"{name} {_format_rate(rate)}" for name, rate in rates.items() if rate]
    if size := result.size:
        figures.append(f"size {size.value:.0f}±{size.standard_error:.0f}")
    if ratio := result.size_ratio:
        figures.append(f"ratio {ratio.value:.2f}±{ratio.standard_error:.2f}")
    if figures:
        lines.append(", ".join(figures))
    if result.coverage:
        looks = ((look, _format_coverage(result, look)) for look in ("final", "interim"))
        coverage = "; ".join(f"{look} {text}" for look, text in looks if text)
        lines.append(f"coverage at {result.interval_level:.0%}: {coverage}")
    if result.contradictions:
        kinds = "; ".join(f"{text} ({n})" for text, n in sorted(result.contradictions.items()))
        lines.append(f"contradictions {_format_rate(result.contradiction_rate)}: {kinds}")
    if result.blockers:
        reasons = ", ".join(f"{reason} ({n})" for reason, n in sorted(result.blockers.items()))
        lines.append(f"waiting_for at the end: {reasons}")
    if result.refusals:
        lines.append(f"refused {_format_rate(result.refusal_rate)}:")
        lines += [f"  {message} ({count})" for message, count in result.refusals.most_common(3)]
    return "\n     ".join(lines)
