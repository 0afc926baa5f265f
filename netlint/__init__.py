"""A static linter for RETURNN network configs."""
