"""The PyTorch backend: `get_model` and the step function, evaluated over tensors that have a type and no values."""
