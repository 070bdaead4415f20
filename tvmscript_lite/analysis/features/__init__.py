"""The per-store features that TVM's cost models learn from."""
