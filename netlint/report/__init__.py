"""Render findings and shapes."""
