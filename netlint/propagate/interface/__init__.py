"""What a layer rule is written against. It knows nothing of the graph or the engine."""
