"""What evaluating an expression does besides giving a value."""

from tvmscript_lite.ir.expr import BufferData, Call, FunctionCall, Load, Opaque, StringImm
from tvmscript_lite.ir.intrinsics import IN_BOUNDS, INTRINSICS, MULTIPLY_ADD, POINTER, Effect
from tvmscript_lite.ir.node import Node
from tvmscript_lite.ir.traverse import walk

SIDE_EFFECTS = frozenset([Effect.SYNC, Effect.CALL, Effect.UPDATE, Effect.EXIT])

_CALLS = {name: row.effect for name, row in INTRINSICS.items()} | {
    IN_BOUNDS: Effect.READ,  # Not pure, since it must stay under its guards.
    POINTER: Effect.PURE,
    MULTIPLY_ADD: Effect.PURE,
    "print": Effect.CALL,
}
_IMPURE_PREFIXES = ("atomic", "__shfl", "__activemask", "__ballot", "simd_", "subgroup")
# Whoever is given a pointer may read through it.
_NODES = {Load: Effect.READ, BufferData: Effect.READ, FunctionCall: Effect.CALL}


def effect(node: Node) -> Effect:
    """What this very node does, apart from its operands. What we do not model may do anything."""
    if type(node) is Call:
        if node.op == "call_pure_extern" and _is_impure(node.args[0]):
            return Effect.CALL
        return _CALLS.get(node.op, Effect.UPDATE)
    if type(node) is Opaque:
        return Effect.UPDATE if node.form == "call" else Effect.READ
    return _NODES.get(type(node), Effect.PURE)


def _is_impure(name: object) -> bool:
    """TVM lowers atomics and warp operations to calls that claim to be pure."""
    return type(name) is StringImm and name.value.startswith(_IMPURE_PREFIXES)


def is_pure(root: object) -> bool:
    """Whether the value of an expression, or of each in a tuple, depends only on its variables."""
    return all(effect(node) is Effect.PURE for node in walk(root))


def has_side_effects(root: object) -> bool:
    """Whether evaluating an expression may do more than read."""
    return any(effect(node) in SIDE_EFFECTS for node in walk(root))
