import sys

import pytest

from warn.onboarding.demo import simulate_boundaries, simulate_cases


@pytest.mark.skipif(sys.platform != "linux", reason="the harness sets another process's limits, which needs Linux")
def test_no_alert_is_lost_or_doubled_by_any_fault(tmp_path):
    from tests.faults.harness import Replay, replay

    data = simulate_cases(simulate_boundaries(30), "2019-12", 72)
    counts = replay(tmp_path, data, months=17, kill_months=1, seed=1)
    assert all(counts[fault] for fault in Replay.FAULTS)
    assert counts["observed_rises"] > 30
    assert counts["sigkills"] > 5
    assert counts["failed_attempts"] > 3
