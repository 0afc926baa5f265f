"""Checks of the job around the network: all that RETURNN does from its start to the first step."""
