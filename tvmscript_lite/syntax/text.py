"""Syntax as text on one line, with the printer's spacing and no needless parentheses."""

import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.lexer import STRING_BODY
from tvmscript_lite.syntax.literals import split_string

CLOSING = {"(": ")", "[": "]", "{": "}", "": ""}
_ATOMS = frozenset([tree.Name, tree.Number, tree.Call, tree.Subscript])  # The commonest.
_BIT_LEVELS = frozenset([tree.BIT_OR, tree.BIT_XOR, tree.BIT_AND, tree.SHIFT])


def flat(node: tree.Node) -> str:
    """An expression or a parameter."""
    return _HANDLERS[type(node)](node)


def joined(nodes: Iterable[tree.Node]) -> str:
    return ", ".join([_HANDLERS[type(node)](node) for node in nodes])


def bare(node: tree.Expr) -> str:
    """An assignment's target or value, where a tuple needs no parentheses."""
    node = tree.unwrap(node)
    return joined(node.items) if type(node) is tree.Display and is_long_tuple(node) else flat(node)


def is_long_tuple(node: tree.Expr) -> bool:
    return type(node) is tree.Display and node.bracket in "(" and len(node.items) > 1


def needs_parentheses(operand: tree.Expr, parent: tree.Expr, is_right: bool = False) -> bool:
    """Whether an operand needs parentheses, or keeps the author's around an obscure operator."""
    own, outer = tree.unwrap(operand).precedence, parent.precedence
    if own == tree.ATOM:
        return False
    if type(parent) is tree.Conditional:
        return own < (tree.LAMBDA if is_right else tree.OR)
    if type(parent) is not tree.Infix:
        return own < (tree.BIT_OR if outer == tree.STARRED else outer)
    if outer == tree.POWER:
        return own < tree.UNARY or not is_right
    if own == outer:
        return is_right or (own == tree.COMPARISON and type(operand) is tree.Paren)
    is_obscure = own in _BIT_LEVELS or outer in _BIT_LEVELS or (own, outer) == (tree.AND, tree.OR)
    return own < outer or (type(operand) is tree.Paren and is_obscure and own != tree.UNARY)


def operand(node: tree.Expr, parent: tree.Expr, is_right: bool = False) -> str:
    text = flat(node)
    if type(node) in _ATOMS:
        return text
    is_wrapped = tree.unwrap(node).precedence == tree.WALRUS and type(node) is tree.Paren
    return f"({text})" if needs_parentheses(node, parent, is_right) and not is_wrapped else text


def chain(node: tree.Infix) -> list[tuple[str, tree.Expr, tree.Infix]]:
    """The operands of a run of operators of one precedence, each after its operator."""
    links = [(node.op, node.right, node)]
    while type(left := tree.unwrap(node.left)) is tree.Infix and left.precedence == node.precedence:
        if needs_parentheses(node.left, node):
            break
        links.append((left.op, left.right, node := left))
    return [("", node.left, node), *reversed(links)]


def primary(node: tree.Expr) -> str:
    """The text of an expression before a call, an index or an attribute."""
    if type(node) is tree.Name:
        return node.text
    inner = tree.unwrap(node)
    is_atom = inner.precedence == tree.ATOM and type(inner) is not tree.Number
    return flat(node) if is_atom or inner.precedence == tree.WALRUS else f"({flat(node)})"


def double_quoted(text: str) -> str:
    """A string token in double quotes, unless that would take escapes."""
    prefix, quote, body = split_string(text)
    if quote[0] == '"' or '"' in body:
        return text
    if "r" not in prefix.lower():
        body = re.sub(r"\\(.)", lambda m: "'" if m[1] == "'" else m[0], body)
    quote = '"' * len(quote)
    return f"{prefix}{quote}{body}{quote}"


def reindented(code: str, old: str, new: str) -> str:
    """Code with another margin on each line after the first. Strings stay as they are."""
    if old == new:
        return code
    pattern = rf"(#[^\n]*|{STRING_BODY})|\n{old}(?=[ \t]*[^\s])"
    return re.sub(pattern, lambda match: match[1] or f"\n{new}", code)


def lambda_head(node: tree.Lambda) -> str:
    return f"lambda {joined(node.parameters)}: " if node.parameters else "lambda: "


def prefix_head(node: tree.Prefix) -> str:
    return "not " if node.op == "not" else node.op


def _infix(node: tree.Infix) -> str:
    pieces = []
    for op, part, parent in chain(node):
        pieces += [op, operand(part, parent, True)] if op else [operand(part, parent)]
    return " ".join(pieces)


def _paren(node: tree.Paren) -> str:
    is_needed = type(node.inner) is tree.Comprehension or node.inner.precedence == tree.WALRUS
    return f"({flat(node.inner)})" if is_needed else flat(node.inner)


def _display(node: tree.Display) -> str:
    bracket = node.bracket or "("
    comma = "," if bracket == "(" and len(node.items) == 1 else ""
    return f"{bracket}{joined(node.items)}{comma}{CLOSING[bracket]}"


def _subscript(node: tree.Subscript) -> str:
    comma = "," if node.is_tuple and len(node.items) == 1 else ""
    return f"{primary(node.value)}[{joined(node.items)}{comma}]"


def _slice(node: tree.Slice) -> str:
    bounds = [node.lower, node.upper, node.step][: 3 if node.step else 2]
    return ":".join([flat(bound) if bound else "" for bound in bounds])


def _conditional(node: tree.Conditional) -> str:
    test, otherwise = operand(node.test, node), operand(node.right, node, True)
    return f"{operand(node.left, node)} if {test} else {otherwise}"


def _clause_part(node: tree.Expr) -> str:
    """A part of a comprehension, where a bare `if` would be taken for a filter."""
    return f"({flat(node)})" if tree.WALRUS < tree.unwrap(node).precedence < tree.OR else flat(node)


def _clause(node: tree.Clause) -> str:
    filters = "".join([f" if {_clause_part(test)}" for test in node.filters])
    return f"for {bare(node.target)} in {_clause_part(node.iterable)}{filters}"


def _parameter(node: tree.Parameter) -> str:
    text = node.stars + node.name + (f": {flat(node.annotation)}" if node.annotation else "")
    equals = " = " if node.annotation else "="
    return text + equals + flat(node.default) if node.default else text


_HANDLERS: dict[type, Callable[[Any], str]] = {
    tree.Name: attrgetter("text"),
    tree.Number: attrgetter("text"),
    tree.String: lambda node: double_quoted(node.text),
    tree.Concatenation: lambda node: " ".join([flat(part) for part in node.parts]),
    tree.Paren: _paren,
    tree.Prefix: lambda node: prefix_head(node) + operand(node.right, node),
    tree.Infix: _infix,
    tree.Conditional: _conditional,
    tree.Lambda: lambda node: lambda_head(node) + flat(node.right),
    tree.Attribute: lambda node: f"{primary(node.value)}.{node.name}",
    tree.Call: lambda node: f"{primary(node.callee)}({joined(node.items)})",
    tree.Keyword: lambda node: f"{node.name}={flat(node.value)}",
    tree.Subscript: _subscript,
    tree.Slice: _slice,
    tree.Display: _display,
    tree.Pair: lambda node: f"{flat(node.key)}: {flat(node.value)}",
    tree.Alias: lambda node: f"{flat(node.value)} as {flat(node.target)}",
    tree.Comprehension: lambda node: " ".join([flat(n) for n in (node.element, *node.clauses)]),
    tree.Clause: _clause,
    tree.Parameter: _parameter,
}
