"""What RETURNN does around the network: settings, inputs, epochs and tasks."""
