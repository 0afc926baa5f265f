"""Configs whose network changes during training, each with what netlint must say: (code, severity, epochs) or None."""

HEAD = """#!rnn.py
use_tensorflow = True
device = "cpu"
num_epochs = 4
extern_data = {"data": {"dim": 6}, "classes": {"dim": 3, "sparse": True}}

def linear(source, n_out, **more):
    return {"class": "linear", "from": [source], "n_out": n_out, "activation": None, **more}

def output(source):
    return {"class": "softmax", "from": [source], "loss": "ce", "target": "classes"}

def chain(*sizes):
    names = ["data"] + ["ff%i" % i for i in range(len(sizes))]
    net = {name: linear(source, size) for source, name, size in zip(names, names[1:], sizes)}
    return {**net, "output": output(names[-1])}

def nested(kind, key, with_first, **more):
    source = "data:source" if kind == "rec" else "data"
    inner = {"output": linear("first" if with_first else source, 6)}
    if with_first:
        inner["first"] = linear(source, 6)
    return {"block": {"class": kind, "from": ["data"], key: inner, **more}, "output": output("block")}
"""


def switching(early, late):
    return f"def get_network(epoch, **kwargs):\n    return ({early}) if epoch < 3 else ({late})\n"


CONV = (
    '{"ff0": {"class": "conv", "from": "data", "filter_size": [3], "padding": "same", "n_out": 4, "with_bias": True}}'
)
NO_BIAS = '{**chain(4), "ff0": linear("data", 4, with_bias=False)}'

CASES = {
    "deeper": (switching("chain(4)", "chain(4, 4)"), None),
    "shallower": (switching("chain(4, 4)", "chain(4)"), None),
    "wider": (switching("chain(4)", "chain(8)"), ("NL502", "warning", "3")),
    "wider_subset": (switching("chain(4)", '{**chain(8), "#copy_param_mode": "subset"}'), None),
    "wider_importer": (
        switching(
            "chain(4, 4)",
            '{**chain(4, 4), "ff0": linear("data", 8, custom_param_importer="subset"),'
            ' "ff1": linear("ff0", 4, custom_param_importer="subset")}',
        ),
        None,
    ),
    "other_rank": (switching(NO_BIAS, f"{{**chain(4), **{CONV}}}"), ("NL502", "warning", "3")),
    "other_rank_subset": (
        switching(NO_BIAS, f'{{**chain(4), **{CONV}, "#copy_param_mode": "subset"}}'),
        ("NL503", "error", "3"),
    ),
    "bias_dropped": (switching("chain(4)", NO_BIAS), ("NL503", "error", "3")),
    "bias_dropped_reset": (switching("chain(4)", f'{{**{NO_BIAS}, "#copy_param_mode": "reset"}}'), None),
    "bias_added": (switching(NO_BIAS, "chain(4)"), None),
    "becomes_copy": (
        switching("chain(6)", '{**chain(6), "ff0": {"class": "copy", "from": "data"}}'),
        ("NL503", "error", "3"),
    ),
    "rec_unit_shrinks": (
        switching('nested("rec", "unit", True)', 'nested("rec", "unit", False)'),
        ("NL503", "error", "3"),
    ),
    "rec_unit_shrinks_reset": (
        switching('nested("rec", "unit", True)', 'nested("rec", "unit", False, custom_param_importer="reset")'),
        None,
    ),
    "rec_unit_grows": (switching('nested("rec", "unit", False)', 'nested("rec", "unit", True)'), None),
    "subnetwork_shrinks": (
        switching('nested("subnetwork", "subnetwork", True)', 'nested("subnetwork", "subnetwork", False)'),
        ("NL503", "error", "3"),
    ),
    "bad_copy_mode": (
        switching("chain(4)", '{**chain(4, 4), "#copy_param_mode": "subet"}'),
        ("NL504", "error", "3"),
    ),
    "config_key_unset": (
        switching("chain(4)", '{**chain(4), "#config": {"batch_size": 10}}'),
        ("NL504", "error", "3-4"),
    ),
    "config_changes_inputs": (
        switching(
            '{**chain(4), "#config": {"extern_data": {**extern_data, "data": {"dim": 2}}}}',
            '{**chain(4), "#copy_param_mode": "subset"}',
        ),
        None,
    ),
    "returns_nothing": (switching("chain(4)", "None"), ("NL007", "error", "3-4")),
    "from_output": ('network = chain(4, 4, 4)\npretrain = "default"\n', None),
    "from_input": ('network = chain(4, 4, 4)\npretrain = {"construction_algo": "from_input"}\n', None),
    "from_output_narrows": ('network = chain(4, 5)\npretrain = {"repetitions": 2}\n', ("NL502", "note", "3")),
    "from_is_text": (
        'network = chain(4, 4)\nnetwork["output"]["from"] = "ff1"\npretrain = True\n',
        ("NL501", "error", None),
    ),
    "unknown_pretrain_option": ('network = chain(4)\npretrain = {"repetition": 2}\n', ("NL501", "error", None)),
    "too_many_repetitions": ('network = chain(4)\npretrain = {"repetitions": [1, 2]}\n', ("NL501", "error", None)),
    "epoch_value": (
        "from returnn.pretrain import WrapEpochValue\n"
        "network = chain(WrapEpochValue(lambda epoch: 2 * epoch))\n"
        'pretrain = {"construction_algo": "no_network_modifications", "repetitions": 3, "copy_param_mode": "subset"}\n',
        None,
    ),
    "custom_algorithm": (
        "def grow(idx, net_dict):\n"
        "    if idx < 2:\n"
        '        net_dict["ff0"]["n_out"] = idx + 1\n'
        '        return {**net_dict, "#repetition": 2 - idx}\n'
        "network = chain(4)\n"
        'pretrain = {"construction_algo": grow, "copy_param_mode": "subset"}\n',
        None,
    ),
    "optimizer_flag": ("behavior_version = 2\nadam = True\nnetwork = chain(4)\n", ("NL007", "error", None)),
    "optimizer_named": (
        'behavior_version = 2\nadam = True\noptimizer = {"class": "adam"}\nnetwork = chain(4)\n',
        None,
    ),
}
