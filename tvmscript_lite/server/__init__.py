"""The language server. Only `protocol` and `workspace` know LSP, and need pygls."""
