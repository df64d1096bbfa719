"""The option --fail-on-skip, with which CI cannot pass by leaving out the real data, the browser or the fonts."""

import pytest

from tests.shared import NO_DATA_FOLDER


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="Allow skips only if there is no data folder at all.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return failed_if_skipped((yield), collector.config)


def failed_if_skipped(report, config):
    if config.getoption("--fail-on-skip") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if NO_DATA_FOLDER not in reason:
            report.outcome, report.longrepr = "failed", f"This test may not skip in CI. {reason}"
    return report
