"""A short, seeded run of the fuzzers. scripts/fuzz_evaluator.py runs them for longer."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.programs import check_no_crash, check_soundness


@pytest.mark.parametrize("check", [check_soundness, check_no_crash])
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(min_value=0))
def test_random_programs(check, seed):
    check(random.Random(seed))
