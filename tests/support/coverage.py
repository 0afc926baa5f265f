"""A pytest plugin: a run of the whole suite fails unless every layer class was compared with real RETURNN."""

import pytest

from netlint.model import table

CANNOT_BUILD = {
    "alternating_real_to_complex": "RETURNN loses the static feature size and then rejects its own output",
    "batch_median_pooling": "RETURNN asks for a tensor while it only infers the output",
    "classes_to_length_distribution": "it writes to a tensor's shape or lengths, which are read-only",
    "classes_to_length_distribution_global": "it writes to a tensor's shape or lengths, which are read-only",
    "classes_to_segments": "it writes to a tensor's shape or lengths, which are read-only",
    "fill_unused": "it calls tf.expand_dims with an argument that TensorFlow 2 dropped",
    "flatten_time": "it writes to a tensor's shape or lengths, which are read-only",
    "image_summary": "it needs TensorBoard",
    "kenlm": "it needs the KenLM library and a language model",
    "mask_based_gevbeamforming": "needs tfSi6Proc, which is not public",
    "mask_based_mvdrbeamforming": "needs tfSi6Proc, which is not public",
    "parametric_wiener_filter": "needs tfSi6Proc, which is not public",
    "segment_alignment": "it writes to a tensor's shape or lengths, which are read-only",
    "segment_input": "it writes to a tensor's shape or lengths, which are read-only",
    "swap_time_feature": "it writes to a tensor's shape or lengths, which are read-only",
    "tile_features": "RETURNN indexes past the end of the input's shape",
    "twod_lstm": "RETURNN builds it only for a GPU",
    "unsegment_input": "it writes to a tensor's shape or lengths, which are read-only",
}
"""The classes that today's RETURNN cannot build on a CPU, and why."""
PROPERTY = "classes compared"


def never_compared(compared):
    classes = {table.layer_class(name).name for name in table.layer_class_names()}
    return sorted(classes - set(compared) - set(CANNOT_BUILD))


class ClassCoverage:
    """Tests report through their properties, which also reach the main process under xdist."""

    def __init__(self):
        self.compared = set()

    def pytest_runtest_logreport(self, report):
        self.compared.update(name for key, names in report.user_properties if key == PROPERTY for name in names)

    def pytest_sessionfinish(self, session):
        config, option = session.config, session.config.option
        is_whole = config.args_source != pytest.Config.ArgsSource.ARGS and not (option.keyword or option.markexpr)
        ran = session.exitstatus == pytest.ExitCode.OK and not (option.collectonly or getattr(option, "lf", False))
        if is_whole and ran and not hasattr(config, "workerinput") and (missing := never_compared(self.compared)):
            print(f"\nNo test builds these layer classes in RETURNN and compares: {', '.join(missing)}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
