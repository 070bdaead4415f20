"""The syntax tree. Every node knows the offsets at which its text starts and ends."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, ClassVar, TypeGuard, TypeVar

from tvmscript_lite.records import record

_N = TypeVar("_N", bound="Node")
_START = attrgetter("start")

# Python's precedences, loosest first.
WALRUS, STARRED, LAMBDA, CONDITIONAL, OR, AND, NOT, COMPARISON = range(8)
BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, UNARY, POWER, ATOM = range(8, 17)

COMPARISONS = frozenset(["<", "<=", ">", ">=", "==", "!=", "in", "not in", "is", "is not"])
INFIX_PRECEDENCE = {
    ":=": WALRUS,
    "or": OR,
    "and": AND,
    **dict.fromkeys(COMPARISONS, COMPARISON),
    "|": BIT_OR,
    "^": BIT_XOR,
    "&": BIT_AND,
    **dict.fromkeys(["<<", ">>"], SHIFT),
    **dict.fromkeys(["+", "-"], SUM),
    **dict.fromkeys(["*", "/", "//", "%", "@"], PRODUCT),
    "**": POWER,
}
PREFIX_PRECEDENCE = {"*": STARRED, "**": STARRED, "not": NOT, "+": UNARY, "-": UNARY, "~": UNARY}


@record
class Node:
    __match_args__: ClassVar[tuple[str, ...]]

    start: int
    end: int


class Expr(Node):
    __slots__ = ()

    @property
    def precedence(self) -> int:
        return ATOM


@record
class Token(Node):
    """A keyword, an operator or a mark of layout. `type` is its terminal in the grammar."""

    text: str
    type: str


@record
class Leaf(Expr):
    """An expression that is a single token."""

    type: ClassVar[str]
    text: str


class Name(Leaf):
    """A name with all its dotted attributes. `True`, `False`, `None` and `...` are names too."""

    __slots__ = ()
    type = "NAME"


class Number(Leaf):
    __slots__ = ()
    type = "NUMBER"


class String(Leaf):
    __slots__ = ()
    type = "STRING"


@record
class Concatenation(Expr):
    parts: list[String]


@record
class Paren(Expr):
    inner: Expr


@record
class Operation(Expr):
    """An expression whose text ends with an operand, `right`."""

    right: Expr


@record
class Prefix(Operation):
    op: str

    @property
    def precedence(self) -> int:
        return PREFIX_PRECEDENCE[self.op]


@record
class Infix(Operation):
    """A binary operation. `a < b < c` is a comparison whose left side is one, unparenthesized."""

    op: str
    left: Expr

    @property
    def precedence(self) -> int:
        return INFIX_PRECEDENCE[self.op]


@record
class Conditional(Operation):
    """`left if test else right`."""

    left: Expr
    test: Expr

    @property
    def precedence(self) -> int:
        return CONDITIONAL


@record
class Parameter(Node):
    """`stars` is `*` or `**` for a variadic parameter; the markers `*` and `/` have no name."""

    stars: str
    name: str
    annotation: Expr | None
    default: Expr | None


@record
class Lambda(Operation):
    parameters: list[Parameter]

    @property
    def precedence(self) -> int:
        return LAMBDA


@record
class Attribute(Expr):
    """Attributes, possibly dotted, of something that is not a name."""

    value: Expr
    name: str


@record
class Call(Expr):
    callee: Expr
    items: list[Expr]


@record
class Keyword(Expr):
    name: str
    value: Expr


@record
class Subscript(Expr):
    """`is_tuple` tells `A[i,]` from `A[i]`."""

    value: Expr
    items: list[Expr]
    is_tuple: bool


@record
class Slice(Expr):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@record
class Display(Expr):
    """A tuple, list, set or dict, by its opening bracket; a bare tuple has none."""

    bracket: str
    items: list[Expr]


@record
class Pair(Expr):
    key: Expr
    value: Expr


@record
class Alias(Expr):
    """`value as target`, in a `with`."""

    value: Expr
    target: Expr


@record
class Clause(Node):
    target: Expr
    iterable: Expr
    filters: list[Expr]


@record
class Comprehension(Expr):
    """The only item of a display or a call."""

    element: Expr
    clauses: list[Clause]


class Stmt(Node):
    __slots__ = ()


@record
class Suite(Node):
    """An indented body. It starts at the colon, or at the keyword for `else` and `elif`."""

    body: list[Stmt]


@record
class ExprStmt(Stmt):
    value: Expr


@record
class Assign(Stmt):
    targets: list[Expr]
    value: Expr


@record
class AugAssign(Stmt):
    target: Expr
    op: str
    value: Expr


@record
class AnnAssign(Stmt):
    target: Expr
    annotation: Expr
    value: Expr | None


@record
class Return(Stmt):
    value: Expr | None


@record
class Assert(Stmt):
    test: Expr
    message: Expr | None


@record
class KeywordStmt(Stmt):
    """`pass`, `break` or `continue`."""

    word: str


@record
class Verbatim(Stmt):
    text: str


@record
class If(Stmt):
    """An `elif` is an `If` with `is_elif`, alone in the `otherwise` of the one before."""

    test: Expr
    suite: Suite
    otherwise: Suite | None
    is_elif: bool


@record
class For(Stmt):
    target: Expr
    iterable: Expr
    suite: Suite


@record
class While(Stmt):
    test: Expr
    suite: Suite


@record
class With(Stmt):
    items: list[Expr]
    suite: Suite


@record
class ParameterList(Node):
    items: list[Parameter]


@record
class Definition(Stmt):
    """A `def` or `class`. It starts at its first decorator; `keyword` is the keyword's offset."""

    decorators: list[Expr]
    keyword: int
    name: str
    suite: Suite


@record
class FunctionDef(Definition):
    generics: ParameterList | None
    parameters: ParameterList
    returns: Expr | None


@record
class ClassDef(Definition):
    bases: list[Expr]


def children(node: Node) -> list[Node]:
    """The nodes directly below, in the order of the text."""
    if type(node) is Infix:  # These make up most of a kernel.
        return [node.left, node.right]
    if type(node) is Subscript:
        return [node.value, *node.items]
    if type(node) is Call and len(node.items) < 2:  # A respelling may reorder more.
        return [node.callee, *node.items]
    found: list[Node] = []
    for name in node.__match_args__[2:]:
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, list):
            found += value
    found.sort(key=_START)
    return found


def walk(root: Node) -> Iterator[Node]:
    """Every node of a tree, in the order of the text."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, Leaf):
            stack += reversed(children(node))


def unwrap(node: Expr) -> Expr:
    """An expression without the parentheses around it."""
    while type(node) is Paren:
        node = node.inner
    return node


def is_comparison(node: Node | None) -> TypeGuard[Infix]:
    return type(node) is Infix and node.op in COMPARISONS


def is_docstring(node: Stmt) -> bool:
    return type(node) is ExprStmt and isinstance(node.value, String | Concatenation)


def replace(node: _N, **changes: object) -> _N:
    """A copy of a node with some fields changed."""
    fields: list[Any] = [changes.get(name, getattr(node, name)) for name in node.__match_args__]
    return type(node)(*fields)


def map_children(node: _N, change: Callable[[Any], Node]) -> _N:
    """A node with `change` applied to the nodes directly below; the same node if none changed."""
    changes: dict[str, object] = {}
    for name in node.__match_args__[2:]:
        value = getattr(node, name)
        if isinstance(value, Node):
            if (changed := change(value)) is not value:
                changes[name] = changed
        elif isinstance(value, list) and (items := [change(item) for item in value]) != value:
            changes[name] = items
    return replace(node, **changes) if changes else node
