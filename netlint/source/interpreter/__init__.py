"""Evaluates Python over plain values and unknowns."""
