"""Ask an imported RETURNN what it knows. The table's generator reads source instead, so each checks the other."""

import inspect

import returnn
import tensorflow as tf
from returnn.tf.layers import basic, rec
from returnn.tf.util import basic as util


def describe(cls, name):
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    parameters = [p for init in constructors for p in inspect.signature(init).parameters.values()]
    return {
        "name": name,
        "keywords": [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)],
        "bases": [base.__name__ for base in cls.__mro__[:-1]],
        "recurrent": bool(cls.recurrent),
    }


def resolves(find, text):
    try:
        find(text)
    except Exception:
        return False
    return True


def facts(activation_texts):
    basic.get_loss_class("ce")
    rec.RecLayer.get_rnn_cell_class("standardlstm")
    layers = {name: basic.get_layer_class(name) for name in basic.get_layer_class_name_list()}
    aliases = ["lstm", "lstmp", "lstmblock", "lstmblockfused", "basiclstm", "cudnnlstm"]
    return {
        "release": returnn.__version__,
        "layers": {name: describe(cls, cls.layer_class) for name, cls in layers.items()},
        "losses": {name: describe(cls, cls.class_name) for name, cls in basic._LossClassDict.items()},
        "units": [*rec.RecLayer._rnn_cells_dict, *(a for a in aliases if resolves(rec.RecLayer.get_rnn_cell_class, a))],
        "activations": [
            name
            for module in (tf.nn, tf, tf.math, tf.compat.v1, util)
            for name in dir(module)
            if not name.startswith("_") and resolves(util.get_activation_function, name)
        ],
        "texts": {text: resolves(util.get_activation_function, text) for text in activation_texts},
    }
