import resource

from support.evaluating import evaluate

CALLS = 2_000


def page_faults(depth):
    code = f"def f(n):\n if n: return f(n - 1)\n for i in range({CALLS}): x = n + 1\nf({depth})"
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    evaluate(code)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


def test_no_call_depth_maps_memory_at_each_step():
    page_faults(0)  # the imports
    assert max(page_faults(depth) for depth in range(60)) < CALLS
