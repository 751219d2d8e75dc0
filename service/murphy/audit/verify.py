"""Verifying an export: its chain, its replay, and the stored state in its header."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter, methodcaller

from murphy.audit.errors import DiscrepancyError, find_difference
from murphy.audit.export_parser import parse_entries, parse_header
from murphy.audit.replay import Replay
from murphy.audit.state_summary import summarize_state
from murphy.audit.tie_orders import list_tie_orders
from murphy.engine.repository import Entry
from murphy.errors import RequestError
from murphy.json_values import Json


@dataclass
class Verification:
    header: Json
    kinds: Counter[str] = field(default_factory=Counter)
    last_hash: str = ""
    anchored: int | None = None  # the entry that has the hash kept elsewhere


@contextmanager
def _translate_replay_errors(seq: int) -> Iterator[None]:
    """The engine expects checked requests, and an altered file may hold anything."""
    try:
        yield
    except DiscrepancyError:
        raise
    except RequestError as error:
        raise DiscrepancyError(f"It cannot be replayed. {error.detail}", seq) from error
    except Exception as error:
        detail = f"The transaction that starts here cannot be replayed: {error!r}."
        raise DiscrepancyError(detail, seq) from error


def _filter_replays(
    replays: list[Replay], check: Callable[[Replay], None], seq: int
) -> list[Replay]:
    """The replays that pass `check`. If none does, raises the first one's error."""
    passed, errors = [], []
    for replay in replays:
        try:
            with _translate_replay_errors(seq):
                check(replay)
            passed.append(replay)
        except DiscrepancyError as error:
            errors.append(error)
    if not passed:
        raise errors[0]
    return passed


def verify_export(lines: Iterable[bytes], anchor: str | None = None) -> Verification:
    """Raises the first `DiscrepancyError`. `anchor` is a hash that the log must have had."""
    remaining = iter(lines)
    header = parse_header(next(remaining, b""))
    found = Verification(header)

    def iterate_entries() -> Iterator[Entry]:
        for entry, found.last_hash in parse_entries(remaining, header):
            found.kinds[entry.kind] += 1
            if found.last_hash == anchor:
                found.anchored = entry.seq
            yield entry

    for _, group in groupby(iterate_entries(), attrgetter("transaction")):
        transaction = list(group)
        first = transaction[0]
        if first.seq == 1:
            created, seed, token = first, header.get("seed"), header["token"]
            with _translate_replay_errors(first.seq):
                replays = [Replay(first, seed, token, each) for each in list_tie_orders(first.data)]
        replays = _filter_replays(
            replays, methodcaller("replay_transaction", transaction), first.seq
        )

    if found.last_hash != header["log_hash"]:
        raise DiscrepancyError(
            "The log ends here, but not with the header's log_hash.", header["entries"]
        )

    def check_final_state(replay: Replay) -> None:
        replay.end_upload()
        replayed = {
            "design": replay.design,
            "rule_version": created.data["rule_version"],
            "state": summarize_state(replay.test),
        }
        if differs := find_difference({name: header[name] for name in replayed}, replayed):
            raise DiscrepancyError(f"The stored test does not follow from its log: {differs}")

    _filter_replays(replays, check_final_state, header["entries"])
    if anchor is not None and found.anchored is None:
        raise DiscrepancyError(
            "No entry has the given hash. The log was rewritten or cut short since that hash was "
            "taken, or the export is older than the hash, or of another test."
        )
    return found
