"""From text to a syntax tree: Python's syntax, with no meaning attached."""
