"""Run each layer's rule in RETURNN's order, and collect the network."""
