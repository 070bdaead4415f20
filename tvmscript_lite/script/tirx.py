"""TensorIR, as `T`. A script is read as for the newest TVM, unless its text shows another."""

from tvmscript_lite.script.namespaces import module_hooks

__getattr__, __dir__ = module_hooks("T", "tirx")
