"""From a file to its text, syntax tree, positions and comments."""
