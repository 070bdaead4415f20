"""The conformance checks. Each takes one script, and fails by raising an exception."""

import ast
import io
import re
import runpy
import tempfile
import tokenize
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest

import numpy as np

import corpus
import oracle
import schedules
import tvmscript_lite as tvms
from corpus import Script
from verdicts import NoReference

# TVM 0.27 has no spelling for these constructs, and rejects a script that is ill-formed.
_INEXPRESSIBLE = re.compile(r"\.(realize|allocate_const)\(|axis_separators|check_well_formed=False")
_NEWER_THAN_0_19 = re.compile(r"T\.sblock|s_tir=|import tirx|\"tirx\.|T\.let\b")
_SCRIPT_DECORATOR = re.compile(
    r"prim_func|ir_module|R\.function|script\.tir|\.(macro|inline|jit)\b"
)
_PRINTERS_COMMENT = re.compile(r"from tvm|with \w+\.s?block")
# All but the integer counts, the buffer slots and the curve, which `x % c` spoils in TVM.
_COLUMNS_WITH_MODULO = np.r_[0:7, 14:57, 157:164]


def warm_up() -> None:
    """Loads what both sides load on first use, so that no forked check has to."""
    text = "@T.prim_func(s_tir=True)\ndef main():\n    T.evaluate(0)\n"
    oracle.parse(text).script()
    tvms.analysis.flops(tvms.parse(text))
    tvms.migrate_source(tvms.format_source(text), to="0.19")


def roundtrip(script: Script) -> None:
    """Parsing with the version detected, printing and parsing again gives the same IR and text."""
    node = tvms.parse(script.text)
    members = node.values() if isinstance(node, tvms.IRModule) else [node]
    assert tvms.ir.OpaqueFunction not in map(type, members), "a function is kept as text"
    again = tvms.parse(printed := node.script())
    assert tvms.structural_equal(node, again), "differs after the round trip"
    assert again.script() == printed, "the second print differs from the first"


def live(script: Script) -> None:
    """Run with our decorators in place of TVM's, a file gives the IR that is read from its text."""
    text = re.sub(r"(?m)^from tvm(?=\.script import)", "from tvmscript_lite", script.text)
    if re.search(r"(?m)^(from|import) tvm\b", text):
        raise NoReference
    try:
        expected = tvms.parse(script.text)
    except tvms.ScriptError:
        raise NoReference from None
    with tempfile.NamedTemporaryFile("w", suffix=".py", encoding="utf-8") as file:
        print(text, file=file, flush=True)
        made = runpy.run_path(file.name)[re.findall(r"(?m)^(?:def|class) (\w+)", text)[0]]
    assert tvms.structural_equal(expected, made), "the decorator gives another IR"


def meaning(script: Script) -> None:
    """TVM reads our print as the same IR as the original."""
    expected = _reference(script)
    assert oracle.equal(expected, oracle.parse(_printed(script))), "TVM reads another IR"


def text(script: Script) -> None:
    """We print what TVM prints, apart from header comments and blank lines."""
    expected = _code_lines(_reference(script).script())
    for ours, theirs in zip_longest(_code_lines(_printed(script)), expected, fillvalue=""):
        assert ours == theirs, f"ours: {ours.strip()} | TVM: {theirs.strip()}"


def imports(script: Script) -> None:
    """Printed with its imports, a script is a Python file that TVM loads as the same IR."""
    expected = _reference(script)
    printed = tvms.parse(script.text).script(dialect="0.27", imports=True)
    assert oracle.equal(expected, oracle.import_file(printed)), "TVM imports another IR"


def equality(script: Script) -> None:
    """Our verdict on a slightly changed script is TVM's."""
    original = _reference(script)
    ours = tvms.parse(printed := original.script(), dialect="0.27")
    for change, mutant in _mutants(printed).items():
        try:
            expected = oracle.equal(original, oracle.parse(mutant))
        except Exception:  # The change made the script invalid.
            continue
        verdict = tvms.structural_equal(ours, tvms.parse(mutant, dialect="0.27"))
        assert verdict == expected, f"with {change}, we say {verdict}"


def migrate(script: Script) -> None:
    """A migrated script keeps its comments, and TVM 0.27 imports it as we read the old one."""
    if _INEXPRESSIBLE.search(script.text):
        raise NoReference
    migrated = tvms.migrate_source(script.text, to="0.27", dialect=script.version)
    assert _comments(script.text) <= _comments(migrated), "a comment is lost"
    loaded = oracle.import_file(migrated)
    assert oracle.equal(loaded, oracle.parse(_printed(script))), "the meaning changed"


def back(script: Script) -> None:
    """Migrated to 0.19, a script has no newer spelling. Migrated forward, it is what it was."""
    expected = _reference(script)
    if "s_tir=True" not in script.text:
        raise NoReference
    old = tvms.migrate_source(script.text, to="0.19", dialect=script.version)
    assert not _NEWER_THAN_0_19.search(old), "a newer spelling is left"
    again = tvms.migrate_source(old, to="0.27", dialect="0.19")
    assert oracle.equal(expected, oracle.parse(again)), "the meaning changed"


def fmt(script: Script) -> None:
    """Formatting is stable, keeps comments, host code and IR, and agrees with TVM's printer."""
    with _as_reference():
        host_code = _host_code(script.text)
    formatted = tvms.format_source(script.text)
    assert tvms.format_source(formatted) == formatted, "a second pass changes it again"
    assert _comments(script.text) <= _comments(formatted), "a comment is lost"
    assert _host_code(formatted) == host_code, "code outside the scripts changed"
    if script.set.startswith(("closed/", "relax/")):
        assert oracle.equal(_reference(script), oracle.parse(formatted)), "TVM reads another IR"
    if script.set.startswith("dumps/"):
        _assert_restores(script.text, formatted)


def run(script: Script) -> None:
    """Our C computes what TVM's LLVM computes for the operator as it was first written."""
    operator = re.sub(r"_(\d|cpu|gpu)$", "", script.path.stem)
    plain = oracle.parse(Script(script.corpus, f"dumps/plain/{operator}.py").text)
    arrays = oracle.random_arguments(plain)
    with _as_reference():
        expected = oracle.run(plain, arrays)
    tvms.build(tvms.parse(script.text))(*arrays)
    for ours, theirs in zip(arrays, expected, strict=True):
        if ours.dtype.kind == "f":
            tolerance = 2e-3 if ours.dtype == np.float16 else 1e-4
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(ours, theirs)


def random_schedule(script: Script) -> None:
    """A random schedule leaves the numbers as they are, with our optimizer and without.

    The script's name is the seed, and the script is written here so that a failure can be read.
    The data are small integers, so that any order of summation is exact.
    """
    seed = int(script.path.stem)
    plain, scheduled = schedules.sample(seed)
    corpus.write(script.corpus, [(script.name, f"{scheduled.script()}\n")])
    rng = np.random.default_rng(seed)
    arrays = [rng.integers(-4, 5, x.shape).astype(x.dtype) for x in oracle.random_arguments(plain)]
    expected = oracle.run(plain, arrays)[-1]
    try:
        for optimize in True, False:
            ours = [array.copy() for array in arrays]
            tvms.build(tvms.parse(script.text), optimize=optimize)(*ours)
            wrong = np.count_nonzero(ours[-1] != expected)
            assert not wrong, f"{wrong} elements differ, with {optimize=}"
    # TVM's primitives at times make a kernel that goes out of bounds, or that TVM too gets wrong.
    except IndexError as error:
        raise NoReference from error
    except (AssertionError, tvms.ScriptError):
        other = [3 * array + 1 for array in arrays]  # So that no stale memory holds the answer.
        with _as_reference():
            assert np.array_equal(oracle.run(scheduled, other)[-1], oracle.run(plain, other)[-1])
        raise


def features(script: Script) -> None:
    """The per-store features are meta_schedule's, in the columns where TVM is reliable."""
    ours, theirs = _both_features(script)
    columns = _COLUMNS_WITH_MODULO if "%" in script.text else slice(None)
    np.testing.assert_allclose(ours[:, columns], theirs[:, columns], rtol=1e-5, atol=1e-5)


def all_features(script: Script) -> None:
    """The per-store features are meta_schedule's in every column."""
    np.testing.assert_allclose(*_both_features(script), rtol=1e-5, atol=1e-5)


@contextmanager
def _as_reference() -> Iterator[None]:
    """An error in here is the reference's, and not ours."""
    try:
        yield
    except Exception as error:
        raise NoReference from error


def _reference(script: Script) -> oracle.Node:
    """TVM's reading of a script, provided that it survives TVM's own round trip."""
    spelled = oracle.respell_from_0_19(script.text) if script.version == "0.19" else script.text
    with _as_reference():
        assert spelled is not None
        node = oracle.parse(spelled)
        assert oracle.equal(node, oracle.parse(node.script()))
    return node


def _printed(script: Script) -> str:
    return tvms.parse(script.text, dialect=script.version).script(dialect="0.27")


def _both_features(script: Script) -> tuple[oracle.Array, oracle.Array]:
    gpu = script.set == "dumps/gpu"
    with _as_reference():
        theirs = oracle.features(script.text, gpu=gpu)
    return tvms.analysis.per_store_features(tvms.parse(script.text), gpu=gpu), theirs


def _mutants(source: str) -> dict[str, str]:
    def next_number(match: re.Match[str]) -> str:
        return f"{match[1]}{int(match[2]) + 1}"

    return {
        "a variable renamed": re.sub(r"(?<![\"\w.])(i|i0|ax0|lv|gv)(?![\"\w])", "renamed", source),
        "two indices swapped": re.sub(r"\[(\w+), (\w+)\](?=[^\n]*\s*\Z)", r"[\2, \1]", source),
        "a number changed": re.sub(r"(?s)(.*[ (\[])(\d+)\b", next_number, source, count=1),
    }


def _code_lines(source: str) -> list[str]:
    return [line for line in source.splitlines() if line and not line.startswith("#")]


def _comments(source: str) -> Counter[str]:
    """The author's comments. Those that TVM's printer adds may be respelled."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    found = [each.string.lstrip("# ").rstrip() for each in tokens if each.type == tokenize.COMMENT]
    return Counter(comment for comment in found if not _PRINTERS_COMMENT.match(comment))


def _host_code(source: str) -> list[str]:
    """The lines of code outside every script definition."""
    inside: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.end_lineno:
            decorators = node.decorator_list
            if any(_SCRIPT_DECORATOR.search(ast.unparse(each)) for each in decorators):
                inside.update(range(decorators[0].lineno, node.end_lineno + 1))
    outside = [line for number, line in enumerate(source.split("\n"), 1) if number not in inside]
    return [line for line in outside if line and not line.lstrip().startswith("#")]


def _assert_restores(dump: str, formatted: str) -> None:
    """Without a line length, formatting gives TVM's own text back, even from an untidy copy."""
    assert formatted != dump or max(map(len, dump.split("\n"))) <= 200, "nothing was wrapped"
    unwrapped = tvms.format_source(formatted, line_length=0)
    assert _code_lines(unwrapped) == _code_lines(dump), "not the printer's form when unwrapped"
    tidied = tvms.format_source(_untidy(dump), line_length=0)
    assert ast.dump(ast.parse(tidied)) == ast.dump(ast.parse(dump)), "spelling is not restored"
    assert "'" not in re.sub("#.*", "", tidied), "quotes are not restored"


def _untidy(dump: str) -> str:
    """The same script with longer spellings, needless parentheses, and other spaces and quotes."""
    dump = re.sub(r"\brange\((\d+)\):", r"T.serial(0, \1):", dump)
    dump = re.sub(r"alloc_buffer\(\(([\d, ]+)\)\)", r'alloc_buffer([\1], dtype="float32")', dump)
    dump = re.sub(r"(?m)^( +\w+\[.*\]) = (.*)$", r"\1=(\2)", dump)
    return dump.replace(", ", ",").replace('"', "'")
