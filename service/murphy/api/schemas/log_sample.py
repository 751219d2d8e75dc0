"""A sample of a test's log."""

from marshmallow import Schema

from murphy.api.schemas import output
from murphy.api.schemas.responses import LogEntry


class EvidencePoint(Schema):
    at = output.DateTime()
    observations = output.Integer()
    progress = output.Float("A verdict needs 1.")


class TrafficPoint(Schema):
    at = output.DateTime()
    arm = output.String()
    count = output.Integer("Times `stride`, it estimates the traffic that it stands for.")


class LogSample(Schema):
    stride = output.Integer("One entry in this many was read. At 1, all were.")
    evidence = output.NestedList(EvidencePoint, "Evaluations, oldest first.")
    traffic = output.NestedList(
        TrafficPoint, "Assignments, and outcomes that had none, oldest first."
    )
    latest = output.NestedList(LogEntry, "The last entries, newest first.")
