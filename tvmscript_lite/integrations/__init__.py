"""Ties to other tools. Nothing here is loaded until that tool is used."""
