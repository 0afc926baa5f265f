"""Lints configs that exist as Python objects in this process. RETURNN's objects are known by their shape alone."""

from netlint.live.analysis import analyse_config, analyse_network

__all__ = ["analyse_config", "analyse_network"]
