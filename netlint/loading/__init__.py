"""All that concerns checkpoints meeting a network."""
