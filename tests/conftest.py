"""Fixtures for every area."""

import pytest


@pytest.fixture(scope="session")
def oracle():
    """Real RETURNN, started on first use. See support/oracle.py."""
    from support.oracle import Oracle

    judge = Oracle()
    yield judge
    judge.close()
