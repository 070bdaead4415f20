"""Lark's LALR tables for the grammar. They are slow to make, so the cache keeps them, as JSON."""

import json
import os
from contextlib import suppress
from functools import cache, partial
from typing import Any

import lark
from lark.grammar import NonTerminal, Rule
from lark.parsers.lalr_analysis import IntParseTable, Reduce, Shift
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from tvmscript_lite.cache import kept
from tvmscript_lite.syntax import actions
from tvmscript_lite.syntax.lexer import terminal_table

_STARTS = ["block", "values"]
_FORMAT = 1  # Of the JSON.


class _Reduction:
    """What the parser needs of a `Rule`. It looks one up at each step, and a rule hashes slowly."""

    __slots__ = ("expansion", "origin")

    def __init__(self, origin: str, length: int) -> None:
        self.origin, self.expansion = NonTerminal(origin), (None,) * length


def new_parser(start: str) -> Any:
    """Lark's parser for one rule of the grammar, to be fed with tokens."""
    no_lexer: Any = None
    return ParserState(ParseConf(*_table_and_callbacks(), start), no_lexer)


@cache
def terminals() -> dict[str, str]:
    """The terminal of each token whose text is fixed."""
    return terminal_table(_stored()["literals"])


@cache
def _table_and_callbacks() -> tuple[IntParseTable, dict[Any, Any]]:
    stored = _stored()
    callbacks = {
        _Reduction(origin, length): getattr(actions, alias)
        for origin, length, alias in stored["rules"]
    }
    steps: list[Any] = [(Reduce, rule) for rule in callbacks]
    steps += [(Shift, state) for state in range(len(stored["states"]))]
    states = {
        state: {symbol: steps[step] for symbol, step in row.items()}
        for state, row in enumerate(stored["states"])
    }
    table = IntParseTable(states, stored["starts"], stored["ends"])  # type: ignore[no-untyped-call]
    return table, callbacks


@cache
def _stored() -> Any:
    package = os.path.dirname(os.path.dirname(__file__))
    # A wheel has the grammar inside the package; a checkout has it beside.
    inside, beside = (
        os.path.join(root, "grammar", "script.lark") for root in (package, os.path.dirname(package))
    )
    with open(inside if os.path.exists(inside) else beside, encoding="utf-8") as file:
        grammar = file.read()
    inputs = f"{_FORMAT} {grammar}".encode() + _lark_version()
    return json.loads(kept("grammar.tables", inputs, partial(_make, grammar)))


def _lark_version() -> bytes:
    """The text that states it, since asking for `__version__` may load all of Lark."""
    with suppress(OSError), open(lark.__file__, "rb") as file:
        return file.read()
    return lark.__version__.encode()


def _make(grammar: str) -> bytes:
    """A step in a state is a number: first come those of the rules, then those of the states."""
    parser = lark.Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        start=_STARTS,
        keep_all_tokens=True,
        maybe_placeholders=False,
    )
    table = parser.parse_interactive("", start=_STARTS[0]).parser_state.parse_conf.parse_table
    rules: list[Rule] = parser.rules
    states = range(len(table.states))
    steps = {target: step for step, target in enumerate([*rules, *states])}
    stored = {
        "literals": {each.pattern.value: each.name for each in parser.terminals},
        "rules": [(each.origin.name, len(each.expansion), each.alias) for each in rules],
        "states": [
            {symbol: steps[target] for symbol, (_, target) in table.states[state].items()}
            for state in states
        ],
        "starts": table.start_states,
        "ends": table.end_states,
    }
    return json.dumps(stored).encode()
