"""Questions about whole functions: which one of a module is meant, and what its signature says."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, counted, did_you_mean, error
from tvmscript_lite.query.accesses import AccessInfo
from tvmscript_lite.query.normalize import normalized
from tvmscript_lite.query.normalize.dumps import with_sized_arguments

_MOST_LISTED = 20


def select_function(script: ir.Script, name: str | None = None) -> ir.PrimFunc:
    """A function itself, or the function of a module that `select_name` chooses."""
    if isinstance(script, ir.PrimFunc):
        return script
    if not isinstance(script, ir.IRModule):
        raise TypeError(f"expected a PrimFunc or an IRModule, not {type(script).__name__}")
    return prim_funcs(script)[select_name(script, name)]


def select_entry(
    script: ir.Script, name: str | None = None
) -> tuple[str, ir.PrimFunc, Mapping[str, ir.Function]]:
    """The function to run, with its name before it and the functions that it may call after it."""
    entry = select_function(script, name)
    if isinstance(script, ir.IRModule):
        return select_name(script, name), entry, script
    return entry.name, entry, {}


def select_name(module: ir.IRModule, name: str | None = None, among: Collection[str] = ()) -> str:
    """Which TensorIR function of a module is meant. Every command follows this rule.

    It is the one named, or else `main`, the only public one or the only one. `among` narrows the
    choice where no name is given.
    """
    functions = prim_funcs(module)
    candidates = {k: each for k, each in functions.items() if name or not among or k in among}
    return chosen_name(module, candidates, name, "TensorIR function")


def chosen_name(
    module: ir.IRModule, among: Mapping[str, ir.Function], name: str | None, noun: str
) -> str:
    """Of some functions of a module: the one named, `main`, the only public or the only one."""
    if (name or "main") in among:
        return name or "main"
    names = [*among]
    public = [each for each in names if getattr(among[each], "symbol", None)] or names
    if not name and len(public) == 1:
        return public[0]
    listed = ", ".join(names[:_MOST_LISTED] + (["..."] if names[_MOST_LISTED:] else []))
    if not names:
        message, hint = f"`{module.name}` has no {noun}", ""
    elif name:
        message = f"`{module.name}` has no {noun} `{name}`"
        hint = did_you_mean(name, names) or f"it has: {listed}"
    else:
        message = f"`{module.name}` has {counted(len(names), 'function')} to choose from: {listed}"
        hint = "name one with `--func`, or `func=` in Python"
    raise error(message, module.span, hint=hint, code="name")


def select_model(script: ir.Definition, name: str | None = None) -> str | None:
    """The name of the Relax function that is meant, or None if a TensorIR function is.

    Without a name, a kernel that `select_name` would choose comes first.
    """
    if not isinstance(script, ir.IRModule):
        return script.name if isinstance(script, ir.RelaxFunction) else None
    if name and isinstance(text := script.get(name), ir.OpaqueFunction) and text.reason:
        raise error(f"`{name}` could not be read", text.span, hint=text.reason, code="unsupported")
    if not (models := relax_functions(script)) or name in prim_funcs(script):
        return None
    if not name:
        with suppress(ScriptError):
            select_name(script)
            return None
    return chosen_name(script, script if name else models, name, "function")


def public_models(script: ir.Definition, name: str | None = None) -> list[str]:
    """The public Relax functions of a script, or all if none is. `name` narrows them to itself."""
    if not isinstance(script, ir.IRModule):
        return [script.name] if isinstance(script, ir.RelaxFunction) else []
    models = {k: each for k, each in relax_functions(script).items() if name in (None, k)}
    return [key for key, each in models.items() if each.symbol] or [*models]


def relax_functions(module: ir.IRModule) -> dict[str, ir.RelaxFunction]:
    """The Relax functions of a module, by name."""
    return {name: each for name, each in module.items() if isinstance(each, ir.RelaxFunction)}


def prim_funcs(module: ir.IRModule) -> dict[str, ir.PrimFunc]:
    """The TensorIR functions of a module, by name."""
    return {name: each for name, each in module.items() if isinstance(each, ir.PrimFunc)}


def functions_in(script: ir.Script, name: str) -> dict[str, ir.PrimFunc]:
    """The TensorIR functions of a script that is called `name`: a module's as `name.function`."""
    if isinstance(script, ir.PrimFunc):
        return {name: script}
    if isinstance(script, ir.RelaxFunction):
        return {}
    return {f"{name}.{key}": each for key, each in prim_funcs(script).items()}


def size_variables(func: ir.PrimFunc) -> list[ir.Var]:
    """The variables that a function takes from its buffers' shapes, strides and offsets."""
    return [var for var in ir.find(func.params, ir.Var) if var not in func.params]


def is_noalias(func: ir.PrimFunc) -> bool:
    """Whether a function promises that its arguments do not overlap."""
    promise = func.attrs.get("tirx.noalias", False)
    return bool(promise.value if isinstance(promise, ir.IntImm) else promise)


def reachable_functions(
    name: str, entry: ir.PrimFunc, module: Mapping[str, ir.Function]
) -> dict[str, ir.PrimFunc]:
    """A function under its name, and all that it calls, each as `normalized` gives it."""

    found: dict[str, ir.PrimFunc] = {}
    pending = [(name, entry)]
    while pending:
        name, func = pending.pop()
        if name in found:
            continue
        func = normalized(with_sized_arguments(func) if found else func, module)
        found[name] = func
        for call in ir.find(func, ir.FunctionCall):
            if type(callee := module.get(call.function)) is not ir.PrimFunc:
                message = f"`{call.function}` is not a TensorIR function of this module"
                raise error(message, call.span or func.span, code="name")
            pending.append((call.function, callee))
    return found


def return_type(func: ir.PrimFunc) -> ir.DType | None:
    """The stated type of a function's result, or else that of its first `return`."""
    stated = [func.returns] if func.returns else []
    found = [each.value.dtype for each in ir.walk_statements(func.body) if type(each) is ir.Return]
    return next((each for each in stated + found if each is not ir.VOID), None)


def written_memory(functions: Mapping[str, ir.PrimFunc]) -> dict[str, set[ir.Value]]:
    """For each function, the buffers and handles whose memory it or its callees store to.

    Stores by an intrinsic that takes a pointer are not counted.
    """
    infos = {name: AccessInfo(func.body) for name, func in functions.items()}
    written = {name: {_owner(x, info) for x in info.written} for name, info in infos.items()}
    calls = [(name, c) for name, f in functions.items() for c in ir.find(f.body, ir.FunctionCall)]
    for _ in functions:
        for name, call in calls:
            for param, given in zip(functions[call.function].params, call.args, strict=False):
                if param in written[call.function]:
                    written[name].add(_owner(given, infos[name]))
    return written


def _owner(pointer: ir.Value, info: AccessInfo) -> ir.Value:
    """The buffer or the handle into whose memory a pointer, or a view, leads."""
    match pointer:
        case ir.Buffer():
            memory = info.memory_of(pointer)
            return memory if memory.data is None else _owner(memory.data, info)
        case ir.BufferData(buffer) | ir.Call("address_of", (ir.Load(buffer),)):
            return _owner(buffer, info)
        case ir.Var() if pointer in info.values:
            return _owner(info.values[pointer], info)
        case ir.Call("tvm_access_ptr", (_, base, *_)) | ir.Call(_, (base, *_)) | ir.Cast(_, base):
            return _owner(base, info)
    return pointer
