"""The Hydra application: from overrides to runs and sweeps."""
