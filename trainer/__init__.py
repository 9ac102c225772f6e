"""Fitting memory-augmented policies with PyTorch, and exporting them to ONNX."""
