"""The networks as ONNX graphs, built from their weights without torch. Each has a parity test against its module."""
