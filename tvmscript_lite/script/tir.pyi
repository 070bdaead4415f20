# Made by benchmarks/stubs.py.
import builtins as _builtins
import typing as _t

from tvmscript_lite import ir as _ir

def __getattr__(name: _builtins.str) -> _t.Any: ...

from tvmscript_lite.script.tirx import *
