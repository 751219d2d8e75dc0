"""Helpers to export a log, verify it and recompute its hash chain after an edit."""

import json
from datetime import datetime
from hashlib import sha256

import pytest

from murphy.audit.errors import DiscrepancyError
from murphy.audit.verify import verify_export

on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def export_records(test):
    """The export's header record, then its entries."""
    return [json.loads(line) for line in test.get("export?format=jsonl").splitlines()]


def encode_lines(records):
    return [json.dumps(record).encode() + b"\n" for record in records]


def get_discrepancy(records, anchor=None):
    with pytest.raises(DiscrepancyError) as caught:
        verify_export(encode_lines(records), anchor)
    return caught.value


def remove_seed(records):
    return [{name: value for name, value in records[0].items() if name != "seed"}, *records[1:]]


def assert_verifies(test, *kinds):
    """With its seed and without. The log must have these kinds of entry."""
    records = export_records(test)
    for item in (records, remove_seed(records)):
        report = verify_export(encode_lines(item), test.get_status()["log_hash"])
        assert report.anchored == len(records) - 1
    assert set(kinds) <= set(report.kinds)


def recompute_chain(records):
    """Recompute sequence numbers and hashes, as docs/audit.md specifies."""
    head, *entries = records
    previous, starts = "", {}
    for seq, entry in enumerate(entries, 1):
        entry.update(seq=seq, transaction=starts.setdefault(entry["transaction"], seq))
        at = datetime.fromisoformat(entry["at"]).timestamp()
        fields = [entry[name] for name in ("by", "kind", "transaction", "request")]
        data = json.dumps(entry["data"], separators=(",", ":"))
        text = "\n".join(map(str, [previous, seq, at, *fields, data]))
        entry["hash"] = previous = sha256(text.encode()).hexdigest()
    return [head | {"entries": len(entries), "log_hash": previous}, *entries]
