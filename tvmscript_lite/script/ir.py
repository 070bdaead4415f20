"""Modules, as `I`."""

from tvmscript_lite.script.namespaces import module_hooks

__getattr__, __dir__ = module_hooks("I", "ir")
