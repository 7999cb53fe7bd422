"""Runs a saved network without torch: its ONNX graph, and the NumPy decoder of its tags."""
