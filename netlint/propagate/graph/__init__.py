"""Net dicts as a graph: layers, what their names mean, and how one reads another."""
