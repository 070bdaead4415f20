"""The traits and spellings of one TVM version."""

import re
from functools import cache
from typing import TypeVar

from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import tables
from tvmscript_lite.dialects.names import is_missing_member, releases_by_name, signatures
from tvmscript_lite.dialects.tables import Trait
from tvmscript_lite.source import Span

_T = TypeVar("_T")


class Dialect:
    """What one TVM version reads and writes. Get one with `dialect("0.19")`."""

    def __init__(self, minor: int) -> None:
        self.minor = minor
        self.version = f"0.{minor}"
        self.traits = frozenset(trait for trait in Trait if minor in trait.versions)
        self.module = self._pick(tables.MODULE_NAMES)
        self.scalar_buffer = self._pick(tables.SCALAR_BUFFER)
        self._spellings = {meaning: self._pick(row) for meaning, row in tables.SPELLINGS.items()}
        # Every version's names are read. A name that has had two meanings takes this one's.
        self._meanings = {
            **tables.SYNONYMS,
            **{name: key for key, row in tables.SPELLINGS.items() for name in row.values() if name},
            **{name: meaning for meaning, name in self._spellings.items() if name},
        }

    def __repr__(self) -> str:
        return f"dialect({self.version!r})"

    def _pick(self, row: dict[int, _T]) -> _T:
        return row[max(first for first in row if first <= self.minor)]

    def without(self, *traits: Trait) -> "Dialect":
        """This version, for a place where some of its forms cannot be used."""
        narrowed = Dialect(self.minor)
        narrowed.traits -= set(traits)
        return narrowed

    def has(self, trait: Trait) -> bool:
        return trait in self.traits

    def require(self, trait: Trait, span: Span | None = None) -> None:
        """Refuse a construct that this version cannot express."""
        if trait not in self.traits:
            first, last = trait.versions[0], trait.versions[-1]
            hint = (
                f"it needs 0.{first} or later"
                if self.minor < first
                else f"it needs 0.{last} or earlier"
            )
            message = f"TVM {self.version} cannot express {trait.description}"
            raise error(message, span, hint=hint, code="inexpressible")

    def meaning(self, name: str) -> str:
        """The meaning of a name after `T.`: its key in `SPELLINGS`, or else the name itself."""
        if name not in self._meanings and name in tables.SPELLINGS:
            return f"{name}?"  # A key of ours that no TVM spells, so it must not match.
        return self._meanings.get(name, name)

    def spelling(self, meaning: str) -> str | None:
        return self._spellings.get(meaning, meaning)

    def spell(self, meaning: str, span: Span | None = None) -> str:
        """The name after `T.` for a meaning. It is an error if this version has none."""
        name = self._spellings.get(meaning, meaning)
        if name is None:
            message = f"TVM {self.version} cannot express `T.{meaning}`"
            raise error(message, span, code="inexpressible")
        return name

    def has_name(self, name: str) -> bool:
        """Whether `T.name` exists. A version before the table of names counts as its first."""
        minor = max(self.minor, tables.OLDEST_PRINTED)
        has_head = minor in releases_by_name().get(name.partition(".")[0], ())
        return has_head and not is_missing_member(minor, name)

    def names(self) -> list[str]:
        """The names after `T.`. Only the latest versions also list those with a dot."""
        listed = [*releases_by_name(), *signatures(self.minor)]
        return [name for name in dict.fromkeys(listed) if self.has_name(name)]

    def read_key(self, key: str) -> str:
        """An attribute key as the IR holds it, which is as the newest TVM spells it."""
        is_old = key.startswith("tir.") and Trait.TIRX_KEYS not in self.traits
        return "tirx" + key[3:] if is_old else key

    def spell_key(self, key: str) -> str:
        """The inverse of `read_key`."""
        is_old = key.startswith("tirx.") and Trait.TIRX_KEYS not in self.traits
        return "tir" + key[4:] if is_old else key

    def spell_attribute(self, key: str, span: Span | None) -> str:
        """Like `spell_key`, but refuse an ignored key that this version would act on."""
        if key.startswith("tir.") and Trait.TIRX_KEYS not in self.traits:
            message = f"`{key}` has no effect here, but would have in TVM {self.version}"
            hint = f"write `tirx{key[3:]}`, or remove it"
            raise error(message, span, hint=hint, code="inexpressible")
        return self.spell_key(key)

    def spell_dtype(self, name: str) -> str:
        if Trait.SUFFIXED_FLOAT8 in self.traits:
            return name
        element, x, lanes = name.partition("x")
        return tables.OLD_DTYPE_NAMES.get(element, element) + x + lanes


@cache
def _by_minor(minor: int) -> Dialect:
    return Dialect(minor)


def dialect(version: str) -> Dialect:
    """The dialect of a TVM version such as `0.19`, `v0.19.0` or `0.20.dev0`."""
    match = re.fullmatch(r"v?0\.(\d{1,3})(?:\.[\w.+]*)?", str(version).strip())
    if not match or not tables.OLDEST <= int(match[1]) <= tables.NEWEST:
        hint = f'name one from 0.{tables.OLDEST} to 0.{tables.NEWEST}, such as "0.19"'
        raise error(f"unknown TVM version `{version}`", hint=hint, code="version")
    return _by_minor(int(match[1]))


NEWEST = _by_minor(tables.NEWEST)
VERSIONS = tuple([f"0.{minor}" for minor in range(tables.OLDEST, tables.NEWEST + 1)])
WRITABLE_VERSIONS = VERSIONS[tables.OLDEST_PRINTED - tables.OLDEST :]


def writable(asked: str | None, read_as: str | None = None) -> Dialect:
    """The dialect to write in: the one asked for, or else the input's own if we write that."""
    chosen = dialect(asked or read_as or NEWEST.version)
    if chosen.minor >= tables.OLDEST_PRINTED:
        return chosen
    if asked:
        message = f"scripts are written for TVM 0.{tables.OLDEST_PRINTED} and later, not {asked}"
        raise error(message, code="version")
    return _by_minor(tables.DEFAULT_FOR_OLDER)
