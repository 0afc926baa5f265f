"""Evaluate a config without running it."""
