"""Follow a config's own code, with stand-ins for the RETURNN and TensorFlow objects that it is given."""
