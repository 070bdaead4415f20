"""Reasoning about integer expressions: simplification, intervals and accessed regions."""
