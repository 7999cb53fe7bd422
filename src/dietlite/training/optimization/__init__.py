"""From gradients to new weights: the optimizers, and the course of their learning rates."""
