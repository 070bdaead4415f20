"""Matching blocks against the description of a tensor intrinsic."""
