"""Conversions from names that today's RETURNN no longer saves. The others are run in RETURNN, in tests/loading."""

import pytest

from netlint.checkpoint.saved import SavedVariable
from netlint.loading.conversions import find_conversions

CUDNN = "cudnn/params_canonical/rnn/multi_rnn_cell/cell_0/cudnn_compatible_lstm_cell"
NATIVE = ("W", "W_re", "b")


@pytest.mark.parametrize(
    ("saved", "missing", "shapes"),
    [
        ({"lstm_cell/weights": (9, 20)}, ["lstm_cell/kernel"], [(9, 20)]),
        ({"lstm_cell/biases": (20,)}, ["lstm_cell/bias"], [(20,)]),
        ({"rnn/lstm_cell/kernel": (9, 20)}, ["lstm_cell/kernel"], [(9, 20)]),
        (
            {"lstm_cell/bias": (20,), "lstm_cell/kernel": (9, 20)},
            ["rnn/lstm_cell/bias", "rnn/lstm_cell/kernel"],
            [(20,)],
        ),
        ({f"{CUDNN}/kernel": (9, 20)}, ["lstm_fused_cell/kernel"], [(9, 20)]),
        ({"cudnn/CudnnRNNParamsToCanonical:0": (5, 4)}, ["lstm_block_wrapper/kernel"], [None]),
        ({"lstm_cell/kernel": (9, 20), "lstm_cell/bias": (20,)}, NATIVE, [(4, 20), (5, 20), (20,)]),
        ({"lstm_cell/kernel": (9, 20), "lstm_cell/bias": (20,)}, ["W_re", "b"], []),
        ({"W": (None, 20), "W_re": (5, 20)}, ["lstm_cell/kernel"], [(None, 20)]),
        ({"batch_norm/a_beta": (1, 4), "batch_norm/b_beta": (1, 4)}, ["batch_norm/v2_beta"], []),
    ],
)
def test_conversion(saved, missing, shapes):
    spare = {f"layer/rec/{name}": SavedVariable(shape, "float32") for name, shape in saved.items()}
    found = find_conversions({f"layer/rec/{name}" for name in missing}, spare)
    assert [found[name].result.shape for name in sorted(found)] == shapes
