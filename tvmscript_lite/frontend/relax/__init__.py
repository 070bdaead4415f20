"""Reads Relax. Its sizes are TensorIR expressions, so it builds on that language."""
