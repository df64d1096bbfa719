"""An operator who marks alerts and approves bulletins, and the audit of that. It uses none of the product's code."""

import shlex
import signal
from collections import Counter
from datetime import timedelta

from tests.faults.inbox import Inbox, require
from tests.faults.receivers import SIGNED_OFF_ADDRESS

_STATUSES = ("verified", "responding", "dismissed")


class FollowUp:
    """One job, one of whose mailboxes needs approval. Half of its bulletins are left to wait for a newer one."""

    def __init__(self, audit, service, receivers, random):
        self.job, self.counts, self.inbox = audit.job, Counter(), Inbox(SIGNED_OFF_ADDRESS, audit.job)
        self._audit, self._service, self._receivers, self._random = audit, service, receivers, random
        self._approved, self._notes, self._told, self._before = set(), [], set(), set(audit.rises())
        self.unlisted = set()
        """The origins whose bulletins may have been replaced, so that the site need not list them."""

    @property
    def waiting(self):
        """The edition in the operator's latest request, unless that has been approved."""
        editions = self._requested()
        return editions[-1] if editions and editions[-1] not in self._approved else None

    def act(self, *, must_approve=False):
        """Give whether a command was run."""
        self.check()
        self.unlisted |= {edition.rpartition("_")[0] for edition in self._requested()}
        on_alert = sorted(self._audit.alert_levels)
        if marks := bool(on_alert) and self._random.random() < 0.6:
            note = f"note-{self.job}-{len(self._notes)}."
            self._run(
                "marking",
                "mark",
                self.job,
                self._random.choice(on_alert),
                self._random.choice(_STATUSES),
                "--note",
                note,
            )
            self._notes.append(note)
            self._service.wake(self._service.now + timedelta(minutes=1))
            self._service.run_until(self._service.is_healthy)
        if self.waiting and (must_approve or self._random.random() < 0.5):
            self._approved.add(edition := self.waiting)
            self._run("approving", "approve", self.job, edition)
            self.counts["approvals"] += 1
            return True
        return marks

    def check(self):
        """Call it when all is delivered."""
        self._receivers.hand_out_to(self.inbox)
        unapproved = set(self._requested()) - self._approved
        require(
            self.inbox.editions <= self._approved,
            f"{self.job}: sent unapproved: {self.inbox.editions - self._approved}",
        )
        require(self._approved <= self.inbox.editions, f"{self.job}: an approved bulletin never came")
        public = {path.name for path in (self._service.archive / self.job).glob("*")}
        require(not unapproved & public, f"{self.job}: published unapproved: {unapproved & public}")
        for bulletin in self.inbox.take():
            self._told |= {(n.district, n.period) for n in bulletin.news if n.kind in ("observed", "worsening")}
        if not self.waiting:
            lost = set(self._audit.rises()) - self._before - self._told
            require(not lost, f"{self.job}: lost while it waited for approval: {lost}")
            self.counts["rises after approval"] = len(self._told)

    def finish(self):
        start = len(self._service.log)
        require(self._service.command("export", self.job, "marks").wait(60) == 0, "the marks cannot be exported")
        self._service.wait_for_output(start, "alerted_at")
        lost = [note for note in self._notes if note not in self._service.log[start:]]
        require(not lost, f"{self.job}: marks were lost: {lost}")
        self.counts["marks"] = len(self._notes)
        self.counts["bulletins replaced while they waited"] = len(set(self._requested()) - self._approved)

    def _requested(self):
        commands = (data["command"] for data in self._receivers.requests_for_approval() if data["job"] == self.job)
        return list(dict.fromkeys(shlex.split(command)[-1] for command in commands))

    def _run(self, stage, *arguments):
        """The command is killed once, and is then given again, as a person would."""
        self._service.aim(stage, self._random.uniform(0, 0.03), "process")
        while (status := self._service.command(*map(str, arguments)).wait(120)) == -signal.SIGKILL:
            pass
        require(status == 0, f"{arguments} failed: {self._service.log[-1000:]}")
