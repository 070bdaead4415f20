"""The codes of findings, and choosing among them."""

from collections.abc import Iterable

from tvmscript_lite.diagnostics import did_you_mean, error

# Each code, with the hint for a finding that brings none of its own.
ERRORS = {
    "encoding": "save the file as UTF-8",
    "syntax": "a script is written in a subset of Python",
    "limit": "split the script, or compute the value in the host program and pass it with -D",
    "name": "check the spelling",
    "version": "name the version with `--tvm`, or run `tvms migrate`",
    "arguments": "compare the call with the function's parameters",
    "type": "this construct takes another kind of value",
    "dtype": "convert one side with `T.Cast` or `.astype`",
    "rank": "give one index for each dimension of the shape",
    "lanes": "widen a scalar with `T.Broadcast`, or an index with `T.Ramp`",
    "range": "use another constant, or a wider dtype",
    "placement": "move it to where it belongs",
    "invalid": "TVM refuses this too",
    "redefined": "give the second one a name of its own",
    "scope": "define it further out",
    "undefined": "make it a parameter",
    "shape": "compare the shapes of the operands",
    "annotation": "correct the annotation, or remove it",
    "impure": "move the call out of the dataflow block",
    "kernel-arguments": "a kernel takes the call's arguments, and then a buffer for each output",
    "outer-loop-variable": "bind it to an axis",
    "inferred-region": "state the block's regions, or make a scalar a let: `x: T.let = ...`",
}
MISTAKES = (
    "out-of-bounds",
    "index-overflow",
    "axis-domain",
    "missing-tail-guard",
    "missing-region",
    "empty-region",
    "init-without-reduce",
    "spatial-accumulation",
    "parallel-write",
    "parallel-read",
    "vector-conflict",
    "thread-race",
    "warp-race",
    "launch-limit",
    "shared-memory-limit",
    "uninitialized",
    "truncated-float",
    "unused-comparison",
    "times-zero",
    "ignored-attribute",
    "stale",
    "unknown-code",
)
CODES = (*ERRORS, *MISTAKES)
DEFAULT = frozenset(CODES) - {"empty-region"}
UNKNOWNS = ("host", "unsupported")  # Limits of ours, which are no findings.
# These skip no statement without leaving a hole for it.
LOSE_NOTHING = frozenset(
    [
        *MISTAKES,
        *("version", "inexpressible", "redefined", "placement"),
        *("undefined", "outer-loop-variable", "inferred-region"),
        *("shape", "annotation", "impure", "kernel-arguments"),
    ]
)
_GROUPS = {"all": CODES, "errors": tuple(ERRORS), "mistakes": DEFAULT.intersection(MISTAKES)}


def expand(names: Iterable[str]) -> frozenset[str]:
    """The codes that some names stand for. A name is a code, `errors`, `mistakes` or `all`."""
    codes: set[str] = set()
    for name in (part.strip() for each in names for part in each.split(",")):
        if name and name not in CODES and name not in _GROUPS:
            hint = did_you_mean(name, [*CODES, *_GROUPS]) or f"the codes are {', '.join(CODES)}"
            raise error(f"no finding has the code `{name}`", hint=hint, code="unknown-code")
        codes.update(_GROUPS.get(name, [name] if name else []))
    return frozenset(codes)


def enabled(select: Iterable[str] = (), ignore: Iterable[str] = ()) -> frozenset[str]:
    """With nothing selected, the `DEFAULT` codes are."""
    return (expand(select) or DEFAULT) - expand(ignore)
