"""Files, git and the process: what any program needs of its machine."""
