"""Find every layer's tensor type and parameters."""
