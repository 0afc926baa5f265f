"""Terms over dim tags are equal exactly when RETURNN's are."""

import itertools

import pytest
from returnn.tensor import Dim as RealDim

from netlint.model.dims import Dim
from netlint.model.faults import Fault

WRITTEN = """
t | u | a | b | t + 2 | 2 + t | t + 1 + 1 | 1 + t + 1 | (1 + t + 1) - 1 | left(1 + t + 1, 1) - 1 |
left(2 + t, 1) - 1 | t + 2 - 2 | t - 2 + 2 | a + b | b + a | a + a | 2 * a | a * 2 | a + a + a | 3 * a |
a + b + b | a + 2 * b | a + b - b | a * b | b * a | a * b * 2 | a * (b * 2) | a * b // b | 2 * (3 * a) | 6 * a |
t // 2 // 3 | t // 6 | up(up(t, 2), 3) | up(t, 6) | up(t * 2, 2) | t * 2 // 2 | t // 2 * 2 | t + u | t + u - u |
t + t | 2 * t | t * 1 | t + 0 | up(a, 4)
"""
TERMS = [term.strip() for term in WRITTEN.split("|")]


def evaluate(make, up):
    names = {"t": make("t", None), "u": make("u", None), "a": make("a", 6), "b": make("b", 4)}
    names |= {"up": up, "left": lambda dim, count: dim.sub_left(count)}
    return {term: eval(term, names) for term in TERMS}


def test_sizes_and_equality():
    real = evaluate(lambda name, size: RealDim(size, name=name), RealDim.ceildiv_right)
    ours = evaluate(lambda name, size: Dim(name, size, generated=False), lambda dim, by: dim.divide(by, "ceildiv"))
    assert {term: dim.size for term, dim in ours.items()} == {term: dim.dimension for term, dim in real.items()}
    pairs = list(itertools.combinations(TERMS, 2))
    assert {(x, y) for x, y in pairs if ours[x] == ours[y]} == {(x, y) for x, y in pairs if real[x] == real[y]}


def test_a_tag_takes_the_size_and_the_term_of_one_declared_the_same():
    time, named = Dim("time"), Dim("padded", generated=False, varies_over=None)
    (time + 2).declare_same_as(named)
    assert named - 2 == time
    open_size = Dim("open", generated=False, varies_over=None)
    open_size.declare_same_as(Dim("six", 6))
    assert open_size.size == 6


def test_tags_of_different_sizes_cannot_be_declared_the_same():
    with pytest.raises(Fault, match="sizes differ"):
        Dim("six", 6).declare_same_as(Dim("time"))
