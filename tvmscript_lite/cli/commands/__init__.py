"""One module for each command.

Each has `configure(parser)` and `run(args)`, which returns the exit status. Its docstring is the
description and the examples that `--help` shows.
"""
