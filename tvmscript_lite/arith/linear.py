"""An integer expression as a constant plus multiples of terms that are not sums."""

from collections.abc import Hashable, Iterator

from tvmscript_lite import ir
from tvmscript_lite.ir import ops


class Linear:
    """A sum under construction. Identical terms merge, and cancel."""

    __slots__ = ("_terms", "constant", "dtype")

    def __init__(self, dtype: ir.DType, constant: int = 0) -> None:
        self.dtype = dtype
        self.constant = constant
        self._terms: dict[Hashable, tuple[ir.Expr, int]] = {}

    def __iter__(self) -> Iterator[tuple[ir.Expr, int]]:
        """Each term with its coefficient."""
        return iter(self._terms.values())

    def __len__(self) -> int:
        return len(self._terms)

    def coefficient(self, term: ir.Expr) -> int:
        return self._terms.get(ir.identity_key(term), (term, 0))[1]

    def add_term(self, term: ir.Expr, coefficient: int) -> None:
        key = ir.identity_key(term)
        term, before = self._terms.get(key, (term, 0))
        if before + coefficient:
            self._terms[key] = term, before + coefficient
        else:
            self._terms.pop(key, None)

    def add(self, other: "Linear", scale: int = 1) -> None:
        self.constant += other.constant * scale
        for term, coefficient in other:
            self.add_term(term, coefficient * scale)

    def only_term(self) -> tuple[ir.Expr, int] | None:
        """The term and its coefficient, if there is exactly one, whatever the constant."""
        return next(iter(self)) if len(self) == 1 else None

    def split(self, divisor: int) -> tuple["Linear", "Linear"]:
        """`whole` and `rest`, such that this sum is `whole * divisor + rest`."""
        whole, rest = Linear(self.dtype), Linear(self.dtype)
        for key, (term, coefficient) in self._terms.items():
            if coefficient % divisor:
                rest._terms[key] = term, coefficient
            else:
                whole._terms[key] = term, coefficient // divisor
        if self.constant % divisor:
            rest.constant = self.constant
        else:
            whole.constant = self.constant // divisor
        return whole, rest

    def to_expr(self) -> ir.Expr:
        """The sum in TVM's order: larger coefficients first, and what is subtracted last."""
        signed = [*sorted(self, key=lambda item: -item[1])]
        position = sum(coefficient > 0 for _, coefficient in signed)
        one = ir.IntImm(1, self.dtype)
        if position == 0 and (self.dtype.kind == "int" or not signed):
            result = self._number(self.constant)
        else:
            result = self._number(0)
            signed.insert(position if self.constant > 0 else len(signed), (one, self.constant))
        for term, coefficient in signed:
            # The least integer has no opposite to subtract.
            if coefficient > 0 or coefficient == self.dtype.limits[0]:
                result = ops.add(result, ops.mul(term, self._number(coefficient)))
            else:
                result = ops.sub(result, ops.mul(term, self._number(-coefficient)))
        return result

    def _number(self, value: int) -> ir.Expr:
        return ir.IntImm(self.dtype.wrap(value), self.dtype)
