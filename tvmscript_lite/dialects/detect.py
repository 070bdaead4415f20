"""Detects from a file's text which TVM version it was written for."""

import re
from functools import cache
from typing import NamedTuple

from tvmscript_lite.dialects.dialect import VERSIONS, Dialect, dialect
from tvmscript_lite.dialects.tables import NEWEST, SPELLINGS, Trait


class _Clue(NamedTuple):
    """A sign of a version: one of `words` occurs, and so does the slower `pattern`, if given."""

    words: tuple[str, ...]
    pattern: str = ""

    def found_in(self, text: str) -> bool:
        for word in self.words:
            if word in text:
                return not self.pattern or re.search(self.pattern, text) is not None
        return False


def _calls(*names: str) -> _Clue:
    return _Clue(tuple(f".{name}(" for name in names))


class _VersionRule(NamedTuple):
    """The `versions` implied by a clue in the `code` (no strings or comments) or the `text`.

    The rule does not apply to a text with a clue from `unless`.
    """

    versions: tuple[str, ...]
    code: tuple[_Clue, ...] = ()
    text: tuple[_Clue, ...] = ()
    unless: tuple[_Clue, ...] = ()


_IMPORTS_TIRX = _Clue(
    ("tirx",), r"(?m)^[ \t#]*(from|import) +tvm(script_lite)?\b.*\btirx\b|[\"']tirx\."
)
_IMPORTS_TIR = _Clue(
    ("tir",), r"\b(from|import) +tvm(script_lite)?\.script\b.*\btir\b|\bscript\.tir\b"
)

_SCHEDULABLE = _Clue(("s_tir",), r"\bs_tir *=")
_CLASSIC = _Clue((".block(", ".allocate(", ".LetStmt("), r"\A(?![\s\S]*\.sblock)")
_ONLY_RELAX = r"\A(?![\s\S]*(prim_func|import tir\b))"
_EARLY_RELAX = (
    r"\A(?![\s\S]*import.*\bTensor\b)(?=[\s\S]*@R\.function)"
    r"[\s\S]*?(\w: *Tensor[(\[]|\.match_shape\(|\.call_tir\((?!.*Tensor|.*out_).*\bdtype *=)"
)

# The first rule that matches decides.
_RULES = [
    _VersionRule(
        ("0.7",),
        code=(
            _Clue(("script.tir",), r"@(tvm\.)?script\.tir\b"),
            _Clue(("ty.",), r": *ty\.(handle|u?int\d+|float\d+|Ptr)\b"),
            _Clue((".block(",), r"\.block\(\s*\["),
        ),
    ),
    _VersionRule(
        ("0.27",),
        code=(
            _SCHEDULABLE,
            _Clue(("out_ty=", "ty_args=", "R.Any", "I.StringType")),
            _Clue((".let",), r": *\w+\.let\b"),
            _Clue((".inline", ".jit"), r"@T\.(inline|jit)\b"),
            _Clue(("layout=",), r"\.(Buffer|(alloc|match|decl)_buffer)\(.*\blayout="),
            _calls("device_entry", "alloc_local", "alloc_shared", "local_scalar"),
        ),
        text=(
            _Clue(("tvm.tirx.layout", "tvm.script.tirx", "# from typing import TypeVar")),
            _Clue((".Buffer(",), r"\.Buffer\(\(([^()]*, *)?[\"']"),
        ),
    ),
    _VersionRule(("0.24",), code=(_calls("sblock_alloc_buffer"),)),
    _VersionRule(("0.23",), code=(_Clue((".sblock(",), r"\A(?=[\s\S]*import tir\b)"),)),
    _VersionRule(("0.24",), code=(_calls("sblock"),)),
    # The header of a later dump would also name `tvm.tirx.layout`.
    _VersionRule(("0.24",), text=(_Clue(("# from tvm.script import tirx as T\n",)),)),
    _VersionRule(("0.10",), code=(_Clue(("Tensor", "call_tir", "match_shape"), _EARLY_RELAX),)),
    _VersionRule(("0.27", "0.24"), text=(_IMPORTS_TIRX,)),
    _VersionRule(
        ("0.27", "0.25"), code=(_Clue(("@R.function",), _ONLY_RELAX),), unless=(_IMPORTS_TIR,)
    ),
    _VersionRule(
        ("0.23",),
        code=(
            _Clue(("break", "continue"), r"(?m)^ +(break|continue) *$"),
            _Clue(("step=",), r"\.(serial|parallel|vectorized|unroll)\(.*\bstep="),
            _Clue(("range(",), r"\bin range\([^(),]*,[^(),]*,[^(),]*\):"),
        ),
        text=(_Clue(("float8_e", "float4_e")),),
    ),
    _VersionRule(
        ("0.19",),
        code=(
            _Clue(("int32()", "int64()"), r"\b(T|tir)\.u?int(32|64)\(\)"),
            _Clue((".handle(", ".launch_thread("), r"\.(handle|launch_thread)\(\""),
            _Clue(("private=", "@I.ir_module", "@R.function", "is_size_var")),
            _calls("LetStmt"),
        ),
    ),
    _VersionRule(("0.8",), code=(_Clue((".load(", ".store("), r"\bT\.(load|store)\("),)),
    _VersionRule(
        ("0.10",),
        code=(
            _Clue((".Buffer[", ".Ptr[")),
            _Clue(("T.var(",)),
            _calls("buffer_decl", "buffer_var", "preflattened_buffer"),
        ),
        text=(_Clue(("# ",), r"(?m)^ +# (body|function attr dict|var definition)$"),),
    ),
    _VersionRule(("0.19", "0.10"), code=(_calls("block", "allocate"),), text=(_IMPORTS_TIR,)),
]
# Constructs that rule out the versions after their last.
_RETIRED = {
    _Clue(("axis_separators",)): Trait.AXIS_SEPARATORS.versions[-1],
    _Clue(("buffer_type",)): Trait.BUFFER_TYPES.versions[-1],
    _Clue(("is_size_var",)): Trait.SIZE_VARIABLES.versions[-1],
    _Clue(("out_sinfo", "sinfo_args", "tir_vars=")): Trait.TRAILING_SIZES.versions[-1],
    _Clue((".Prim(",), r"\.Prim\([^()]*value *="): Trait.PRIM_TYPE_VALUES.versions[-1],
    _calls("realize", "allocate_const"): Trait.REALIZE.versions[-1],
    **{
        _calls(meaning): max(row) - 1
        for meaning, row in SPELLINGS.items()
        if row[max(row)] is None and row[min(row)] == meaning != "allocate"
    },
}
# The same for Relax, in the whole text. Later versions read some of these, but never print them.
_DUMP = r"\A(?=[\s\S]*# from tvm\.script import relax)"
_RETIRED_IN_TEXT = {
    _Clue(('"void"',), r'out_dtype="void"|\bR\.[\w.]+\(.*dtype="void"'): 25,
    _Clue(("R.prim_value(", "R.Object", ": R.Prim(", "-> R.Prim("), _DUMP): 25,
    _Clue(("# from tvm.script import relax",), r'R\.(D?Tensor|Shape)\([(\[]([^()]*, )?"\w+"'): 26,
}
# Versions that agree in these traits have scripts that look alike.
_GENERATION_TRAITS = {Trait.LISTED_AXES, Trait.TIRX_KEYS, Trait.MUTABLE_SCALARS}
_WITHOUT_EVIDENCE = ("0.27", "0.19", "0.10")


def detect(text: str, code: str, preferred: str | None = None) -> tuple[Dialect, ...]:
    """The versions that a file allows, likeliest first.

    `code` is its scripts and imports alone, with strings and comments blanked. A `preferred`
    version, such as a project's, is taken unless the text contradicts it.
    """
    limits = [last for clue, last in _RETIRED_IN_TEXT.items() if clue.found_in(text)]
    candidates = _at_most(tuple(map(dialect, _likely_versions(text, code))), limits)
    if preferred:
        wanted = dialect(preferred)
        if any(not (each.traits ^ wanted.traits) & _GENERATION_TRAITS for each in candidates):
            return (wanted,)
    return candidates


@cache
def generation(candidates: tuple[Dialect, ...]) -> tuple[Dialect, ...]:
    """Every version whose scripts look like those of one of the candidates."""
    versions = map(dialect, VERSIONS)
    return tuple(
        v
        for v in versions
        if any(not (v.traits ^ c.traits) & _GENERATION_TRAITS for c in candidates)
    )


def narrow(candidates: tuple[Dialect, ...], code: str, is_stated: bool) -> tuple[Dialect, ...]:
    """A file's versions, for one definition in it. A half-migrated file holds several versions.

    A version that the user has stated is overridden only by `s_tir`, which no older one accepts.
    """
    is_marked = _SCHEDULABLE.found_in(code)
    if is_marked and not candidates[0].has(Trait.NATIVE_FUNCTIONS):
        candidates = (dialect(f"0.{NEWEST}"),)
    elif is_stated:
        return candidates
    elif not is_marked and candidates[0].has(Trait.TIRX_KEYS) and _CLASSIC.found_in(code):
        candidates = tuple(map(dialect, _likely_versions("", code)))
    limits = [last for clue, last in _RETIRED.items() if clue.found_in(code)]
    if is_marked:
        limits = [max(last, Trait.NATIVE_FUNCTIONS.versions[0]) for last in limits]
    return _at_most(candidates, limits)


def _at_most(candidates: tuple[Dialect, ...], limits: list[int]) -> tuple[Dialect, ...]:
    minors = dict.fromkeys(min([each.minor, *limits]) for each in candidates)
    return tuple(dialect(f"0.{minor}") for minor in minors)


def _likely_versions(text: str, code: str) -> tuple[str, ...]:
    for rule in _RULES:
        clues = [(clue, code) for clue in rule.code] + [(clue, text) for clue in rule.text]
        applies = any(clue.found_in(where) for clue, where in clues)
        if applies and not any(clue.found_in(text) for clue in rule.unless):
            return rule.versions
    return _WITHOUT_EVIDENCE
