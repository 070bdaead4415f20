"""Writes `tvmscript_lite/dialects/signatures.txt`: the parameters of each function after `T.`.

    python benchmarks/signatures.py PYTHON...

Each PYTHON is an interpreter that has one of the latest releases of TVM installed. Without any,
this prints the version and the entries of the TVM that it can import.
"""

import inspect
import keyword
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HEADER = """# The functions and namespaces after `T.`. Made by benchmarks/signatures.py.
# `=` follows an optional parameter, and `!` a function that also takes `dtype=`.
# `name.` is a namespace whose members are all listed. `int32` stands for every dtype.
# `target:kind` has the options of a kind of target."""


def entries(owner: object, prefix: str = "") -> Iterator[str]:
    escaped = [f"{word}_" for word in keyword.kwlist if hasattr(owner, f"{word}_")]
    for name in {*dir(owner), *escaped}:
        if name[0] == "_" or (not prefix and re.match(r"(?!int32$)(u?int|b?float)\d", name)):
            continue
        value, path = getattr(owner, name), prefix + name
        if type(value).__name__.endswith("Namespace") or path in ("axis", "tile"):
            # One that lists nothing makes its members on demand.
            if members := [*entries(value, f"{path}.")]:
                yield from [f"{path}.", *members]
            if not members or (callable(value) and path != "axis"):
                yield path + parameters(value)
        else:
            yield path + parameters(value)


def parameters(function: object) -> str:
    """Empty if they cannot be told. A last `span` is left out, since no script can give one."""
    if not callable(function):
        return ""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return ""
    words: list[str] = []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = "*" * (each.kind is each.VAR_POSITIONAL) + "**" * (each.kind is each.VAR_KEYWORD)
        words.append(stars + each.name + "=" * (each.default is not each.empty))
    wrapper = getattr(function, "__code__", None) if hasattr(function, "__wrapped__") else None
    takes_dtype = wrapper is not None and "dtype" in wrapper.co_consts
    return f"({','.join(words).removesuffix(',span=')})" + "!" * takes_dtype


def main() -> None:
    if not sys.argv[1:]:
        import tvm
        from tvm.script import tirx

        options, kinds = tvm.target.TargetKind.options_from_name, tvm.target.Target.list_kinds()
        targets = [f"target:{kind}({','.join(sorted(options(kind)))})" for kind in kinds]
        print(tvm.__version__.split(".")[1], *entries(tirx), *targets)
        return
    import names
    from tvmscript_lite import dialects

    outputs = [
        subprocess.check_output([each, __file__], text=True).split() for each in sys.argv[1:]
    ]
    releases = {int(minor): set(found) for minor, *found in sorted(outputs)}
    Path(dialects.__file__).with_name("signatures.txt").write_text(names.table(releases, HEADER))


if __name__ == "__main__":
    main()
