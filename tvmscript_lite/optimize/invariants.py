"""Loop-invariant code motion and unswitching for vector loops.

A C compiler often may not: it cannot tell that a load is unchanged, or may be made early.
"""

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.effects import is_pure
from tvmscript_lite.optimize.nests import can_fail


def hoist_invariants(loop: ir.For) -> ir.Stmt:
    """The loop must be innermost and independent, and nothing may overlap what it writes."""
    varying: set[ir.Symbol] = {loop.var, *ir.defined_in(loop.body)}
    varying.update(store.buffer for store in ir.find(loop.body, ir.Store))
    bindings: dict[object, ir.Bind] = {}

    def visit(node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Symbol):
            return node
        if isinstance(node, ir.Expr) and not ir.mentions(node, varying):
            if not any(isinstance(each, ir.Load | ir.Call) for each in ir.walk(node)):
                return node
            hint = "index" if node.dtype in INDEX_TYPES else "same"
            fresh = ir.Bind(node, ir.Var(hint, node.dtype), span=node.span)
            return bindings.setdefault(ir.identity_key(node), fresh).var
        match node:  # Only what every iteration evaluates may be evaluated beforehand.
            case (
                ir.If() | ir.Select() | ir.Call("if_then_else") | ir.Binary("And" | "Or") | ir.Let()
            ):
                return node
        return ir.map_children(node, visit)

    body = visit(loop.body)
    if not bindings:
        return loop
    hoisted = ir.sequence([*bindings.values(), loop.replace(body=body)])
    return ir.If(ops.binary("GT", loop.extent, loop.min), hoisted)


def unswitched(loop: ir.For) -> ir.Stmt:
    """A copy of a loop for each side of a loop-invariant `if_then_else`, such as padding makes.

    One that is wholly invariant is only hoisted.
    """
    varying = {loop.var, *ir.defined_in(loop.body)}
    pending: list[ir.Node] = [loop.body.value] if type(loop.body) is ir.Store else []
    while pending:
        match node := pending.pop():
            case ir.Call("if_then_else", (ir.Expr() as test, ir.Expr() as a, ir.Expr() as b)):
                is_fixed = is_pure(test) and not can_fail(test) and not ir.mentions(test, varying)
                if is_fixed and ir.mentions(node, varying):
                    sides: list[dict[ir.Node, ir.Node]] = [
                        {node: ops.cast(node.dtype, side)} for side in (a, b)
                    ]
                    loops = [ir.rewrite(loop, side.get) for side in sides]
                    return ir.If(test, *map(hoist_invariants, loops))
            case ir.Cast() | ir.Binary("Add" | "Sub" | "Mul" | "Min" | "Max"):
                pending += ir.children(node)
    return hoist_invariants(loop)
