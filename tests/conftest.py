import os

import pytest
from hypothesis import HealthCheck, settings

# The arrays are small, and tests run side by side: more threads only get in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def office(tmp_path):
    """An office that has had its first bulletin."""
    from tests.office import Office  # NumPy must load after the thread count is set.

    office = Office(tmp_path)
    assert office.escalations() == []
    return office
