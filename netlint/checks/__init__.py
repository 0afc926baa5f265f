"""Checks that look at a whole network, or at several."""
