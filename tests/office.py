"""A small health office: a case file, a job, and a model that forecasts what the test tells it to."""

import os
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np

import warn
from warn.core.periods import Calendar
from warn.core.prediction import Prediction
from warn.plan import Model

MONTHS = Calendar("monthly")
# With this population, a month's cases are its yearly incidence.
POPULATION = 1_200_000
LOW, MEDIUM, HIGH = 10, 70, 200


class Scripted(Model):
    """`script[origin][location]` spells a class for each horizon, such as "lmh". Otherwise it forecasts low."""

    name: str = "scripted"
    script: dict = {}  # noqa: RUF012

    def predict(self, task):
        said = self.script.get(task.panel.periods[-1], {})
        if said == "fail":
            raise RuntimeError("the model broke")
        ranks = [["lmh".index(letter) for letter in said.get(location, "lll")] for location in task.panel.locations]
        return Prediction(np.eye(3)[ranks] * 0.7 + np.array([0.3, 0, 0]))


def month(offset=0):
    """The last finished month, or one that many after it, so that the data is never overdue."""
    return MONTHS.shift(MONTHS.last_finished(datetime.now(UTC).date()), offset)


def brief(changes):
    return sorted((c["kind"], c["location"], c["time_period"], c["from"], c["to"]) for c in changes)


class Office:
    """Districts A to D, low in every month of 2019, until a test reports otherwise."""

    def __init__(self, folder, last="2019-12", months=12):
        self.folder, self.state, self.file = folder, folder / "state", folder / "cases.csv"
        self.cases = {
            (place, period): LOW for place in "ABCD" for period in MONTHS.span(MONTHS.shift(last, 1 - months), last)
        }
        self.inbox, self.script, self.settings, self.source = [], {}, {}, {}
        self.doubts = defaultdict(list)
        self.channels = [self.channel(self.inbox, "desk")]
        self.populations, self.deaths, self._saves = {}, None, 0
        self.save()

    def channel(self, inbox, name, **routing):
        """Notices of doubts go to `self.doubts[name]`, and every other message goes to the inbox."""

        def receive(message, _):
            (self.doubts[name] if message.type == "data.doubted" else inbox).append(message)

        return warn.CallbackChannel(function=receive, name=name, **routing)

    def report(self, period, only=None, **cases):
        """Add or revise a month. Districts that are not named stay as they are, or are low."""
        for place in only or "ABCD":
            self.cases[place, period] = cases.get(place, self.cases.get((place, period), LOW))
        self.save()

    def save(self):
        """`deaths` is None for a file without that column. Otherwise it has the cells that are not zero."""
        has_deaths = self.deaths is not None
        rows = [
            f"{period},{place},{cases},{self.populations.get(place, POPULATION)}"
            + (f",{self.deaths.get((place, period), 0)}" if has_deaths else "")
            for (place, period), cases in self.cases.items()
        ]
        self.file.write_text(
            "\n".join(["time_period,location,disease_cases,population" + ",deaths" * has_deaths, *rows, ""])
        )
        self._saves += 1
        os.utime(self.file, (datetime.now(UTC).timestamp() + self._saves,) * 2)

    @property
    def job(self):
        source = [{"type": "file", "path": str(self.file), **self.source}]
        settings = {"source": source, "channel": self.channels, "model": Scripted(script=self.script), **self.settings}
        return warn.make_job("office", **settings)

    def run(self, expect=0):
        """One cycle. Gives the messages that it sent to the desk."""
        before = len(self.inbox)
        self.outcome = warn.run_cycle(self.job, self.state)
        assert self.outcome.exit_code == expect, self.outcome.problems
        return self.inbox[before:]

    def mark(self, place, status, **more):
        assert warn.mark(self.job, place, status, state=self.state, **more).exit_code == 0

    def page(self, name="index.html"):
        return (self.state / "bulletins" / "office" / name).read_text()

    def escalations(self):
        """Those of a cycle's one bulletin, or None if it sent nothing."""
        sent = self.run()
        assert len(sent) <= 1
        return brief(sent[0].data["escalations"]) if sent else None
