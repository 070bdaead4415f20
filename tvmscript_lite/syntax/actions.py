"""The grammar's semantic actions. Each builds a node from the parts of one alternative."""

from operator import itemgetter
from typing import Any

from tvmscript_lite import limits
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.tree import INFIX_PRECEDENCE, Expr, Operation, Token

Parts = list[Any]


class Misplaced(Exception):
    """A syntax error that the flat grammar accepts, and so an action must report."""

    def __init__(self, message: str, node: tree.Node, code: str = "syntax") -> None:
        self.message, self.node, self.code = message, node, code


# ---- Lists

first = itemgetter(0)
new_list = itemgetter(slice(1))
pair = itemgetter(slice(None, None, 2))


def append(parts: Parts) -> Any:
    parts[0].append(parts[-1])
    return parts[0]


def extend(parts: Parts) -> Any:
    parts[0].extend(parts[1])
    return parts[0]


def prepend(parts: Parts) -> Parts:
    return [parts[0], *parts[2]]


def _after(mark: str, parts: Parts) -> Any:
    """The part that follows the token `mark`, if that is there."""
    for i, part in enumerate(parts):
        if type(part) is Token and part.text == mark:
            return parts[i + 1]
    return None


def _plain_name(name: tree.Name) -> str:
    if "." in name.text:
        raise Misplaced("expected a plain name here", name)
    return name.text


# ---- Statements


def suite(parts: Parts) -> tree.Suite:
    body = parts[1] if len(parts) == 2 else parts[3]
    return tree.Suite(parts[0].start, body[-1].end, body)


def expression_statement(parts: Parts) -> tree.Stmt:
    return tree.ExprStmt(parts[0].start, parts[0].end, parts[0])


def assign(parts: Parts) -> tree.Stmt:
    *targets, value = parts[0]
    return tree.Assign(targets[0].start, value.end, targets, value)


def augmented_assign(parts: Parts) -> tree.Stmt:
    target, op, value = parts
    return tree.AugAssign(target.start, value.end, target, op.text[:-1], value)


def annotated_assign(parts: Parts) -> tree.Stmt:
    return tree.AnnAssign(parts[0].start, parts[-1].end, parts[0], parts[2], _after("=", parts))


def return_statement(parts: Parts) -> tree.Stmt:
    return tree.Return(parts[0].start, parts[-1].end, parts[1] if parts[1:] else None)


def assert_statement(parts: Parts) -> tree.Stmt:
    return tree.Assert(parts[0].start, parts[-1].end, parts[1], _after(",", parts))


def keyword_statement(parts: Parts) -> tree.Stmt:
    return tree.KeywordStmt(parts[0].start, parts[0].end, parts[0].text)


def verbatim(parts: Parts) -> tree.Stmt:
    return tree.Verbatim(parts[0].start, parts[0].end, parts[0].text)


def if_statement(parts: Parts) -> tree.Stmt:
    word, test, body, *otherwise = parts
    rest = otherwise[0] if otherwise else None
    return tree.If(word.start, parts[-1].end, test, body, rest, word.text == "elif")


def elif_clause(parts: Parts) -> tree.Suite:
    branch = if_statement(parts)
    return tree.Suite(branch.start, branch.end, [branch])


def else_clause(parts: Parts) -> tree.Suite:
    return tree.Suite(parts[0].start, parts[1].end, parts[1].body)


def for_statement(parts: Parts) -> tree.Stmt:
    return tree.For(parts[0].start, parts[4].end, parts[1], parts[3], parts[4])


def while_statement(parts: Parts) -> tree.Stmt:
    return tree.While(parts[0].start, parts[2].end, parts[1], parts[2])


def with_statement(parts: Parts) -> tree.Stmt:
    word, items, body = parts
    if len(items) == 1 and type(items[0]) is tree.Display and items[0].bracket == "(":
        items = items[0].items or items
    return tree.With(word.start, body.end, [tree.unwrap(item) for item in items], body)


def alias(parts: Parts) -> Expr:
    return tree.Alias(parts[0].start, parts[2].end, parts[0], parts[2])


def function_definition(parts: Parts) -> tree.Stmt:
    start, name, body = parts[0].start, _plain_name(parts[1]), parts[-1]
    *generics, signature = [part for part in parts if type(part) is tree.ParameterList]
    types, returns = generics[0] if generics else None, _after("->", parts)
    return tree.FunctionDef(start, body.end, [], start, name, body, types, signature, returns)


def class_definition(parts: Parts) -> tree.Stmt:
    start, name, body = parts[0].start, _plain_name(parts[1]), parts[-1]
    bases = next((part for part in parts if type(part) is list), [])
    return tree.ClassDef(start, body.end, [], start, name, body, bases)


def decorated(parts: Parts) -> Any:
    at, decorator, _, definition = parts
    definition.start = at.start
    definition.decorators.insert(0, decorator)
    return definition


def parameter_list(parts: Parts) -> tree.ParameterList:
    return tree.ParameterList(parts[0].start, parts[-1].end, parts[1] if parts[2:] else [])


def parameter(parts: Parts) -> tree.Parameter:
    stars = parts[0].text if type(parts[0]) is Token else ""
    named = parts[1:] if stars else parts
    name = _plain_name(named[0]) if named else ""
    annotation, default = _after(":", parts), _after("=", parts)
    return tree.Parameter(parts[0].start, parts[-1].end, stars, name, annotation, default)


# ---- Operators


def _insert_by_precedence(root: Expr, precedence: int, node: tree.Infix | tree.Conditional) -> Expr:
    """Insert an operator on the right edge of `root`, and return the new root.

    Its left operand is the largest subtree there that binds at least as tightly as `precedence`.
    """
    parent, tail, depth = None, root, 0
    while isinstance(tail, Operation) and tail.precedence < precedence:
        tail.end = node.end
        parent, tail, depth = tail, tail.right, depth + 1
    if depth > limits.OPERATOR_DEPTH:
        message = f"operators are nested more than {limits.OPERATOR_DEPTH:,} deep to the right"
        raise Misplaced(message, node, "limit")
    node.start, node.left = tail.start, tail
    if parent is None:
        return node
    parent.right = node
    return root


def _check_operand(operand: Expr, precedence: int) -> None:
    if operand.precedence < min(precedence, tree.UNARY):
        raise Misplaced("this operand needs parentheses", operand)


def infix(parts: Parts) -> Expr:
    left, op, right = parts
    precedence = INFIX_PRECEDENCE[op.text]
    if isinstance(right, Operation):
        _check_operand(right, precedence)
    node = tree.Infix(left.start, right.end, right, op.text, left)
    if not isinstance(left, Operation):
        return node
    is_right_associative = precedence == tree.POWER
    return _insert_by_precedence(left, precedence + 1 if is_right_associative else precedence, node)


def conditional(parts: Parts) -> Expr:
    left, _, test, _, right = parts
    _check_operand(test, tree.OR)
    return _insert_by_precedence(
        left, tree.OR, tree.Conditional(left.start, right.end, right, left, test)
    )


def prefix(parts: Parts) -> Expr:
    op, operand = parts
    _check_operand(operand, max(tree.PREFIX_PRECEDENCE[op.text], tree.LAMBDA))
    return tree.Prefix(op.start, operand.end, operand, op.text)


def lambda_expression(parts: Parts) -> Expr:
    return tree.Lambda(parts[0].start, parts[-1].end, parts[-1], parts[1] if parts[3:] else [])


# ---- Primaries

_SPECIAL = {tree.Keyword: "`name=value`", tree.Slice: "`:`", tree.Alias: "`as`"}


def _items(inside: Parts, allowed: type | None = None) -> list[Expr]:
    """The items between two brackets. Of keywords, slices and `as`, only `allowed` may occur."""
    items: list[Expr] = inside[0] if inside else []
    for item in items:
        if type(item) in _SPECIAL and type(item) is not allowed:
            raise Misplaced(f"{_SPECIAL[type(item)]} is not allowed here", item)
    if len(inside) == 2 and type(clauses := inside[1]) is list:
        if len(items) > 1:
            raise Misplaced("a comprehension takes one expression before its `for`", items[1])
        return [tree.Comprehension(items[0].start, clauses[-1].end, items[0], clauses)]
    return items


def bare_tuple(parts: Parts) -> Expr:
    items = parts[0] if type(parts[0]) is list else parts[:1]
    return tree.Display(items[0].start, (parts[1] if parts[1:] else items[-1]).end, "", items)


def attribute(parts: Parts) -> Expr:
    value, _, name = parts
    if type(value) is tree.Name:
        return tree.Name(value.start, name.end, f"{value.text}.{name.text}")
    return tree.Attribute(value.start, name.end, value, name.text)


def call(parts: Parts) -> Expr:
    return tree.Call(parts[0].start, parts[-1].end, parts[0], _items(parts[2:-1], tree.Keyword))


def subscript(parts: Parts) -> Expr:
    items = _items(parts[2:3], tree.Slice)
    is_tuple = len(items) > 1 or len(parts) == 5
    return tree.Subscript(parts[0].start, parts[-1].end, parts[0], items, is_tuple)


def parenthesized(parts: Parts) -> Expr:
    items = _items(parts[1:-1], tree.Alias)
    if len(parts) == 3 and len(items) == 1:
        return tree.Paren(parts[0].start, parts[2].end, items[0])
    return tree.Display(parts[0].start, parts[-1].end, "(", items)


def list_display(parts: Parts) -> Expr:
    return tree.Display(parts[0].start, parts[-1].end, "[", _items(parts[1:-1]))


def dict_display(parts: Parts) -> Expr:
    if parts[2:]:
        parts[1] = [_entry(item) if type(item) is tree.Slice else item for item in parts[1]]
    return tree.Display(parts[0].start, parts[-1].end, "{", _items(parts[1:-1]))


def _entry(item: tree.Slice) -> Expr:
    if item.lower is None or item.upper is None or item.upper.end != item.end:
        raise Misplaced("expected `key: value`", item)
    return tree.Pair(item.start, item.end, item.lower, item.upper)


def concatenation(parts: Parts) -> Expr:
    before, string = parts
    strings = before.parts if type(before) is tree.Concatenation else [before]
    strings.append(string)
    return tree.Concatenation(before.start, string.end, strings)


def keyword(parts: Parts) -> Expr:
    return tree.Keyword(parts[0].start, parts[2].end, _plain_name(parts[0]), parts[2])


def slice_item(parts: Parts) -> Expr:
    bounds: list[Expr | None] = [None, None, None]
    colons = 0
    for part in parts:
        if type(part) is Token:
            colons += 1
        else:
            bounds[colons] = part
    return tree.Slice(parts[0].start, parts[-1].end, *bounds)


def for_clause(parts: Parts) -> tree.Clause:
    return tree.Clause(parts[0].start, parts[3].end, parts[1], parts[3], [])


def filter_clause(parts: Parts) -> Any:
    clauses, _, test = parts
    clauses[-1].filters.append(test)
    clauses[-1].end = test.end
    return clauses
