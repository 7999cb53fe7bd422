"""Networks and encoders as ONNX graphs, built from their weights and run without torch."""
