"""The datasets that a config names, and what each provides. Headers are read, and never the data."""
