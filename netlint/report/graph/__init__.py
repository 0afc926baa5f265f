"""Pictures of a network: what they show, how it folds, and the two ways to draw it."""
