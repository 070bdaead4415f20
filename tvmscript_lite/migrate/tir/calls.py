"""Rules for the arguments of calls, other than those that make or access buffers."""

import json

from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import (
    KEYWORD_TRAITS,
    LOOP_KINDS,
    REJECT_DTYPE,
    TAKE_ATTRIBUTE_KEYS,
    TAKE_REGIONS,
)
from tvmscript_lite.dialects.tables import UNUSED_VALUE_KEYS
from tvmscript_lite.edit import deprecated
from tvmscript_lite.edit.rules import Rule, as_keyword, edit_call, value_of
from tvmscript_lite.frontend.tir.library.calls import target_options
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.ir.operators import FUNCTION_OPS
from tvmscript_lite.migrate.editor import crosses, gains, loses, target_has
from tvmscript_lite.migrate.tir.state import TirEditor, call_rule, mark_attributes, mark_region
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, keyword, string_value
from tvmscript_lite.syntax.text import flat

_UNBOUND_LOOPS = LOOP_KINDS - {"thread_binding"}


def _classify_arguments(editor: TirEditor, call: tree.Call) -> None:
    """Mark the attribute keys and regions among the arguments, for the rules that reach them."""
    construct, meaning = editor.names.construct(call), editor.names.meaning(call)
    if construct in TAKE_ATTRIBUTE_KEYS:
        mark_attributes(editor, call)
    elif annotations := keyword(call, "annotations"):
        mark_attributes(editor, annotations)
    # A macro or an unknown function may take regions too.
    is_known = meaning in INTRINSICS or (meaning and "." not in meaning) or construct[:1] == "."
    if construct in TAKE_REGIONS or not is_known:
        for item in call.items:
            mark_region(editor, item)


def _drop_size_hint(editor: TirEditor, call: tree.Call) -> tree.Call | None:
    hint = keyword(call, "is_size_var")
    return edit_call(call, {hint: None}) if hint else None


def _require_keywords(editor: TirEditor, call: tree.Call) -> None:
    """Refuse a keyword that the target lacks, unless it states the default."""
    for item in call.items if editor.names.meaning(call) else ():
        trait = KEYWORD_TRAITS.get(item.name) if type(item) is tree.Keyword else None
        if trait and flat(value_of(item)) not in ("None", "False", "[]"):
            editor.require(trait, item)


def _has_stale_dtype(editor: TirEditor, call: tree.Call) -> bool:
    is_rejected = REJECT_DTYPE.match(editor.names.meaning(call)) is not None
    return is_rejected or editor.old.has(Trait.STATED_RESULT_TYPES)


def _let_expression(editor: TirEditor, call: tree.Call) -> str | None:
    """`T.let(x, value, body)` becomes `T.Let(body, where={x: value})`."""
    if len(call.items) != 3:
        return None
    name = flat(call.items[0])
    if name.isidentifier() and name not in editor.scope and not editor.names.is_host_name(name):
        raise editor.cannot_edit("a let whose variable is not declared", call)
    var, value, body = [editor.text(item) for item in call.items]
    return f"{editor.prefix}.Let({body}, where={{{var}: {value}}})"


def _target_options(editor: TirEditor, call: tree.Call) -> None:
    """A target string with options becomes a dict."""
    for value in map(value_of, call.items):
        if " " in (text := (string_value(value) or "").strip()) and text[0] != "{":
            options = json.dumps(target_options(text)).replace(": true", ": True")
            editor.splicer.replace(value, options)


def _sync_flags(editor: TirEditor, call: tree.Call) -> tree.Call:
    """The later arguments of `T.tvm_storage_sync` are dropped if they state their defaults."""
    flags = call.items[1:]
    if not all(flat(item).endswith(("False", "False)", "-1")) for item in flags):
        editor.require(Trait.SYNC_FLAGS, call)
    return edit_call(call, dict.fromkeys(flags))


def _loop_annotations(editor: TirEditor, call: tree.Call) -> tree.Call | None:
    """A loop's annotations are passed by keyword."""
    if len(call.items) != 3 or type(annotations := call.items[2]) is tree.Keyword:
        return None
    mark_attributes(editor, annotations)
    return edit_call(call, {annotations: as_keyword("annotations", annotations)})


def _loop_shorthands(editor: TirEditor, call: tree.Call) -> tree.Call | None:
    """A loop's `unroll=` becomes an annotation."""
    unroll = keyword(call, "unroll")
    if unroll and keyword(call, "annotations"):
        raise editor.cannot_edit("`unroll=`", unroll)
    if dtype := keyword(call, "dtype"):
        raise editor.cannot_edit("a loop's `dtype=`", dtype)
    if unroll is None:
        return None
    if flat(unroll.value) == "False":
        return edit_call(call, {unroll: 'annotations={"disable_unroll": True}'})
    entry = f'"pragma_unroll": {editor.text(unroll.value)}'
    return edit_call(call, {unroll: f"annotations={{{entry}}}"})


def _grid_shorthands(editor: TirEditor, call: tree.Call) -> None:
    if any(isinstance(item, tree.Display | tree.Keyword) for item in call.items):
        raise editor.cannot_edit("this grid", call)


def _bit_operator(editor: TirEditor, call: tree.Call) -> tree.Call | None:
    """`T.call_intrin(dtype, "tir.bitwise_and", a, b)` becomes `T.bitwise_and(a, b)`."""
    name = (string_value(argument(call, 1, "func_name")) or "").partition(".")[2]
    if name not in FUNCTION_OPS:
        return None
    return edit_call(call, dict.fromkeys(call.items[:2]), callee=f"{editor.prefix}.{name}")


def _variable_type(editor: TirEditor, call: tree.Call) -> tree.Call | None:
    """The second parameter of `T.Var` was renamed, so it is passed by position."""
    stated = keyword(call, "dtype") or keyword(call, "ty")
    is_second = stated and call.items[1:2] == [stated] and type(call.items[0]) is not tree.Keyword
    return edit_call(call, {stated: stated.value}) if stated and is_second else None


def _pointer_type(editor: TirEditor, call: tree.Call) -> tree.Call | None:
    """`A.access_ptr` gave a pointer to the elements. Newer versions give `void*` unless told."""
    stated = argument(call, 1, "ptr_type")
    own = f"{flat(call.callee).removesuffix('.access_ptr')}.dtype"
    if editor.loses(Trait.POINTER_TYPE_OBJECTS):
        item = keyword(call, "ptr_type")
        return edit_call(call, {item: None}) if item and flat(item.value) == own else None
    if stated or keyword(call, "content_lanes"):
        return None
    return edit_call(call, last=[f"ptr_type={own}"])


def _unused_value(editor: TirEditor, call: tree.Call) -> None:
    """The null pointer of an attribute whose value is unused becomes 0."""
    key, value = string_value(argument(call, 1, "attr_key")), argument(call, 2, "value")
    if key in UNUSED_VALUE_KEYS and value and editor.names.meaning(value) == "reinterpret":
        editor.splicer.replace(value, "0")


def _float_constant(editor: TirEditor, call: tree.Call) -> str | None:
    """`T.bfloat16(1)` becomes `T.FloatImm("bfloat16", 1)` for a target without that name."""
    name = editor.new.spell_dtype(editor.names.meaning(call))
    if editor.new.has_name(name) or len(call.items) != 1 or editor.names.uses_local(call):
        return None
    if "float" not in name or "x" in name or editor.names.uses_host(call):
        return None
    number = editor.text(call.items[0])
    number = f"float({number})" if string_value(call.items[0]) else number
    return f'{editor.prefix}.FloatImm("{name}", {number})'


RULES: list[Rule[TirEditor]] = [
    Rule("classify-arguments", tree.Call, _classify_arguments),
    Rule("drop-size-hint", tree.Call, _drop_size_hint, when=lambda e: e.state.drop_size_hints),
    Rule("require-keywords", tree.Call, _require_keywords),
    deprecated.TYPED_VARIABLE._replace(when=gains(Trait.CALL_SPELLINGS)),
    deprecated.RESULT_DTYPE._replace(constructs={*INTRINSICS, *FUNCTION_OPS, "ceildiv"}).only_if(
        _has_stale_dtype
    ),
    call_rule("variable-type", _variable_type, ["Var"], crosses(Trait.POINTER_TYPE_OBJECTS)),
    call_rule("element-type", _pointer_type, [".access_ptr"], crosses(Trait.POINTER_TYPE_OBJECTS)),
    call_rule("unused-value", _unused_value, ["attr"], gains(Trait.NUMERIC_ATTRIBUTES)),
    call_rule("float-constant", _float_constant, COMMON_NAMES),
    call_rule("let-expression", _let_expression, ["Let", "let_call"]),
    call_rule("target-options", _target_options, ["target"], loses(Trait.TARGET_OPTION_STRINGS)),
    call_rule("sync-flags", _sync_flags, ["tvm_storage_sync"], loses(Trait.SYNC_FLAGS)),
    call_rule("loop-annotations", _loop_annotations, _UNBOUND_LOOPS),
    call_rule("loop-shorthands", _loop_shorthands, _UNBOUND_LOOPS, loses(Trait.KEYWORD_SHORTHANDS)),
    call_rule("grid-shorthands", _grid_shorthands, ["grid"], loses(Trait.KEYWORD_SHORTHANDS)),
    call_rule("bit-operator", _bit_operator, ["call_intrin"], target_has(Trait.BIT_OPERATORS)),
]
