"""Models of what a config can reach outside its own code: the builtins, the standard library, NumPy, RETURNN."""
