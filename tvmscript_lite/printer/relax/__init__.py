"""Prints Relax. Sizes are TensorIR expressions, which that language's printer writes."""
