"""Building a config in real RETURNN, and comparing that with what netlint predicts."""
