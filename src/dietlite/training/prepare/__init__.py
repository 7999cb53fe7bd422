"""The steps from examples to what a network trains on: splits, labels, features, rows and batches."""
