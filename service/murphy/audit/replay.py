"""Running the engine again on what callers sent, to see that it writes the same log."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import Any

from murphy.audit import reports
from murphy.audit.draws import LoggedSampler
from murphy.audit.errors import DiscrepancyError, find_difference
from murphy.audit.repository import MemoryRepository
from murphy.audit.tie_orders import Argsort, set_tie_order
from murphy.engine.apply import apply_commands
from murphy.engine.commands import (
    Cancel,
    ChangeStatus,
    ClaimReview,
    Command,
    Correct,
    CorrectToxicity,
    FinishReview,
    ImportHistory,
    MarkNotEvaluable,
    Note,
    RecordDose,
    ReportAndAssign,
    SetArm,
    Void,
)
from murphy.engine.decisions import LOG_KINDS
from murphy.engine.definition import Definition
from murphy.engine.repository import Entry
from murphy.engine.state import LiveTest
from murphy.errors import RequestError
from murphy.json_values import Json, format_timestamp

_ACTIONS = {kind: action for action, kind in LOG_KINDS.items()}
_REVIEW_HINT = " A review that ran into its time limit can differ on a faster or slower machine."


class Replay:
    def __init__(self, created: Entry, seed: str | None, token: str, argsort: Argsort) -> None:
        """Without a seed, each draw is taken from the log."""
        document, version = created.data["design"], created.data["rule_version"]
        self._logged_sampler = LoggedSampler()
        wrap = [self._logged_sampler.wrap_procedure] if seed is None else []
        self._definition = Definition(document, seed or "", token, version, *wrap)
        set_tie_order(self._definition.procedure, argsort)
        self._repository = MemoryRepository()
        self._review_job: Any = None
        self._in_upload = False
        self._arms = {arm["id"]: arm for arm in document["arms"]}
        self.test = LiveTest.create_empty(self._definition, created.at)

    @property
    def design(self) -> Json:
        """With the newest labels."""
        return {**self._definition.document, "arms": list(self._arms.values())}

    def replay_transaction(self, entries: Sequence[Entry]) -> None:
        if entries[0].at != self.test.state.updated_at:
            self.end_upload()
        # Commands that were rejected, or changed nothing, leave gaps in the numbers.
        caused = {
            request: list(group)
            for request, group in groupby(entries, attrgetter("request"))
            if request is not None
        }
        requests = sorted(caused)
        commands = [self._reconstruct_command(caused[request]) for request in requests]
        assigned = [entry for entry in entries if entry.kind == "assigned"]
        self._logged_sampler.expect_entries(self._definition, assigned)
        for by, group in groupby(assigned, attrgetter("by")):
            commands.append(
                ReportAndAssign(by=by, units=[entry.data.get("unit") for entry in group])
            )
        self._in_upload = entries[-1].kind == "continued" and not assigned
        first = entries[0]
        upgrade_to = first.data["rule_version"] if first.kind == "rule_upgraded" else None
        if upgrade_to not in (None, self.test.definition.fixed_version):
            raise DiscrepancyError("This test's rule has no such upgrade.", first.seq)
        results, changes = apply_commands(
            self.test, self._repository, commands, first.at, not self._in_upload, upgrade_to
        )
        self._repository.save_changes(changes)
        errors = {}
        for request, result in zip(requests, results, strict=False):
            if isinstance(result, RequestError):
                errors[caused[request][0].seq] = result
            elif "job" in result:
                self._review_job = result["job"]
        self._compare_entries(entries, requests, errors)

    def end_upload(self) -> None:
        """An upload is evaluated at its own time. That is absent only if it logged nothing."""
        if self._in_upload:
            self._in_upload = False
            # The store keeps no state from a transaction without entries.
            test = LiveTest(self.test.definition, deepcopy(self.test.state))
            _, changes = apply_commands(test, self._repository, [], test.state.updated_at)
            self._repository.save_changes(changes)
            self._compare_entries([], [], {})

    def _compare_entries(
        self, entries: Sequence[Entry], requests: list[int], errors: dict[int, RequestError]
    ) -> None:
        for recorded, replayed in zip_longest(entries, self._repository.appended):
            if recorded is None:
                detail = f'The replay writes a "{replayed.kind}" entry here, which the log lacks.'
                raise DiscrepancyError(detail, replayed.seq)
            if error := errors.get(recorded.seq):
                raise DiscrepancyError(f"The replay rejects it. {error.detail}", recorded.seq)
            if replayed is None:
                raise DiscrepancyError("The replay writes no such entry.", recorded.seq)
            if replayed.request is not None:
                replayed = replayed._replace(request=requests[replayed.request])
            if recorded != replayed and (
                found := find_difference(_format_fields(recorded), _format_fields(replayed))
            ):
                hint = _REVIEW_HINT * (recorded.kind == "reviewed")
                raise DiscrepancyError(found + hint, recorded.seq)

    def _reconstruct_command(self, entries: list[Entry]) -> Command:
        """What was asked. If no command writes such entries, the replay will not either."""
        seq, _, by, kind, data, *_ = entries[0]
        if kind in reports.KINDS:
            return ReportAndAssign(
                by=by, outcomes=reports.reconstruct_outcomes(self.test.definition, entries)
            )
        if kind in _ACTIONS:
            return ChangeStatus(by=by, action=_ACTIONS[kind], reason=data["reason"])
        match kind:
            case "cancelled":
                return Cancel(by=by, assignment=data["assignment"], reason=data["reason"])
            case "voided":
                ids = [entry.data["assignment"] for entry in entries if entry.kind == kind]
                return Void(by=by, assignments=ids, reason=data["reason"])
            case "corrected" | "confirmed":
                return Correct(by=by, correction=data["request"])
            case "review_started":
                return ClaimReview()
            case "reviewed" | "review_failed":
                finish = FinishReview(token=self._definition.token, lease=data["as_of"])
                if kind == "reviewed":
                    finish.result = self._review_job()
                else:
                    finish.failure = str(data["detail"])
                return finish
            case "relabelled":
                for arm, label in data["labels"].items():
                    self._arms[arm] = self._arms[arm] | {"label": label}
                return Note(by=by, kind=kind, data=data)
            case "created" | "restored" if (kind == "created") == (seq == 1):
                return Note(by=by, kind=kind, data=data)
        return _reconstruct_trial_action(entries)


def _reconstruct_trial_action(entries: Sequence[Entry]) -> Command:
    """The action behind one request's log entries, or an empty command."""
    for entry in entries:
        data = entry.data
        origin: Json = {"by": entry.by, "reason": data.get("reason")}
        match entry.kind:
            case "arm_closed" | "arm_reopened":
                return SetArm(arm=data["arm"], closed=entry.kind == "arm_closed", **origin)
            case "imported":
                return ImportHistory(history=data["history"], **origin)
            case "not_evaluable":
                return MarkNotEvaluable(assignment=data["assignment"], **origin)
            case "dose_given":
                return RecordDose(assignment=data["assignment"], arm=data["arm"], **origin)
            case "toxicity_corrected":
                toxic = data["new"]
                return CorrectToxicity(assignment=data["assignment"], toxicity=toxic, **origin)
    return Command()


def _format_fields(entry: Entry) -> Json:
    """Times are exact, so they are compared as text."""
    return entry._asdict() | {"at": format_timestamp(entry.at)}
