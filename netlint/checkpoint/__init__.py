"""Read the names, shapes and dtypes of a saved model."""
