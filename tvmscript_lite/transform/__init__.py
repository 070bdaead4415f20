"""Passes from the IR to the IR."""
