"""Classic Outlook lays mail out with Word, which knows little CSS."""

import re

from tests.report.situations import NOW, RECORD, changes_in, make_job, message_for, ordinary
from warn.base.problems import Problem
from warn.report.notices import notice
from warn.rule.changes import Change


def test_only_table_cells_have_padding(monkeypatch):
    monkeypatch.setattr("warn.report.compose._Composer._picture", lambda *_: b"picture")
    job = make_job(actions={"high": ["Send a team."]})
    situation = ordinary(job=job, outcomes=RECORD, overdue=True, periods_behind=3)
    bulletin = message_for(situation, [*changes_in(situation), Change("correction", "D3", "2024-05", "high", "low")])
    problem = notice(job, "en", "service.problem", [Problem("topic", "why")], NOW)
    for message in (bulletin.with_notice("Late"), problem):
        assert set(re.findall(r'<(\w+)[^<>]*[";]padding[\w-]*:[^;"]*[1-9]', message.html)) == {"td"}
