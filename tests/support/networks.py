"""Small configs for the tests of loading."""

from support.oracle import config_text

FEATURES = {"data": {"dim": 4}}


def linear(source, n_out, **options):
    return {"class": "linear", "from": source, "activation": None, "n_out": n_out, **options}


def conv(source, filter_size=(3, 3), n_out=8, **options):
    return {"class": "conv", "from": source, "filter_size": filter_size, "padding": "same", "n_out": n_out, **options}


def two_layers(name="hidden", n_out=6, **options):
    return {name: linear("data", n_out, **options), "output": linear(name, 3)}


def config(network, extern_data=FEATURES, **settings):
    return config_text(network, extern_data, **settings)
