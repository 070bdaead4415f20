"""From a syntax tree to the IR. Nothing that is read is ever executed."""
