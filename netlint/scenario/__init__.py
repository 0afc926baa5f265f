"""Select what RETURNN would build and load."""
