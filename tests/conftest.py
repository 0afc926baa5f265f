"""Fixtures for every area."""

import pytest
from support.coverage import PROPERTY, ClassCoverage


def pytest_configure(config):
    config.pluginmanager.register(ClassCoverage())


@pytest.fixture(scope="session")
def oracle():
    """Real RETURNN, started on first use. See support/oracle.py."""
    from support.oracle import Oracle

    judge = Oracle()
    yield judge
    judge.close()


@pytest.fixture(autouse=True)
def note_classes_compared(request):
    judge = request.getfixturevalue("oracle") if "oracle" in request.fixturenames else None
    yield
    if judge:
        request.node.user_properties.append((PROPERTY, sorted(judge.classes_compared)))
        judge.classes_compared.clear()
