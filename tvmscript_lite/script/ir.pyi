# Made by benchmarks/stubs.py.
import builtins as _builtins
import typing as _t

from tvmscript_lite import ir as _ir

def __getattr__(name: _builtins.str) -> _t.Any: ...

class _Module(_ir.IRModule):
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...

def Range(begin: _t.Any, end: _t.Any) -> _t.Any:
    """The device numbers from `begin` up to `end`, which is left out."""
class _StringType:
    def __call__(self) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
StringType: _StringType
"""The type of a string."""
def dummy_global_info() -> _t.Any:
    """A global info that holds nothing."""
@_t.overload
def ir_module(target: _t.Any, /, *, check_well_formed: _t.Any=True) -> _Module:
    """Makes a module of a class, whose members are TensorIR and Relax functions."""
@_t.overload
def ir_module(*, check_well_formed: _t.Any=True) -> _t.Callable[[_t.Any], _Module]:
    """Makes a module of a class, whose members are TensorIR and Relax functions."""
def meta_var(value: _t.Any) -> _t.Any:
    """Names a value while the script is read. Assigning it emits no statement."""
def module_attrs(attrs: _t.Any) -> _t.Any:
    """Sets attributes of the module."""
def module_global_infos(global_infos: _t.Any) -> _t.Any:
    """Lists what the module's functions share, such as devices and meshes."""
def vdevice(target: _t.Any, vdevice_id: _t.Any=0, memory_scope: _t.Any="global") -> _t.Any:
    """A virtual device: a target, a number and a memory scope."""
