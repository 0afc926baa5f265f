"""Stand-ins for the RETURNN and TensorFlow objects that a config's own functions are given."""
