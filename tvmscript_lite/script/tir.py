"""TensorIR, as `T`. A script is read as for TVM 0.19, unless its text shows another version."""

from tvmscript_lite.script.namespaces import module_hooks

__getattr__, __dir__ = module_hooks("T", "tir")
