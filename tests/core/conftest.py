import pytest

from tests.core.office import Office


@pytest.fixture
def office(tmp_path):
    """An office that has had its first bulletin."""
    office = Office(tmp_path)
    assert office.escalations() == []
    return office
