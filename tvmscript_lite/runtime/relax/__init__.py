"""Running a Relax function: its kernels as C or in the interpreter, and its operators on numpy."""
