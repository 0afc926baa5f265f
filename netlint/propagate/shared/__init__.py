"""What RETURNN does for a layer of any class."""
