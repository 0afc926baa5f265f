"""Turns configs that exist as Python objects into what `analysis` opens. RETURNN's are known by their shape alone."""
