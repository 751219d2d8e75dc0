"""`murphy verify`: reports which checks an export passed, and which were not run."""

from collections.abc import Iterable

import click

from murphy.audit.errors import DiscrepancyError
from murphy.audit.verify import Verification, verify_export
from murphy.json_values import encode_json


def _format_anchor(result: Verification) -> str:
    if result.anchored is None:
        return "NOT CHECKED. Without --log-hash, a log that was rewritten whole would pass too."
    later_count = result.header["entries"] - result.anchored
    suffix = f" Later entries, which it does not cover: {later_count:,}." if later_count else ""
    return f"entry {result.anchored} has the given hash.{suffix}"


def _format_report(result: Verification) -> str:
    head, decision = result.header, result.header["state"]["decision"]
    draws = "NOT CHECKED. The export has no seed, so the arms were taken as logged."
    if head.get("seed") is not None:
        draws = f"{result.kinds['assigned']:,} follow from the seed."
    decision_text = "none yet, as in the replay."
    if decision:
        arm = f" ({decision['arm']})" if decision["arm"] else ""
        decision_text = f"{decision['verdict']}{arm} at {decision['at']}, as in the replay."
    rows = {
        "Chain": f"{head['entries']:,} entries, ending in {head['log_hash']}.",
        "Draws": draws,
        "Tallies": f"as in the replay. Corrections: {result.kinds['corrected']:,}.",
        "Decision": decision_text,
        "Anchor": _format_anchor(result),
    }
    lines = (f"{name + ':':<10}{text}" for name, text in rows.items())
    export = f"the export of test {encode_json(head['test'])}"
    headline = f"Verified {export}."
    if result.anchored is None:
        headline = f"Found {export} consistent. That does not show that it is unaltered."
    return "\n".join([headline, *lines])


def verify_file(lines: Iterable[bytes], log_hash: str | None) -> str:
    try:
        return _format_report(verify_export(lines, log_hash and log_hash.strip().lower()))
    except DiscrepancyError as discrepancy:
        raise click.ClickException(f"Verification failed. {discrepancy}") from None
