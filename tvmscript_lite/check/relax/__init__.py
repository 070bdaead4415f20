"""The rules of `check` for Relax functions."""
