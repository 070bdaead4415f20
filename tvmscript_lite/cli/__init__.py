"""The `tvms` command."""
