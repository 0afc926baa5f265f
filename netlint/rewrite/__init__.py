"""Change a config's text, and leave every other byte as it is."""
