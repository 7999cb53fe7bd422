"""A run's folder, the job that it belongs to, and groups of runs."""
