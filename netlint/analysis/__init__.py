"""One config from text to result: open, plan, check, merge."""
