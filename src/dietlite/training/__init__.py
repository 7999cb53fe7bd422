"""Training: settings, Lightning modules, samplers, metrics, callbacks and the run that joins them."""
