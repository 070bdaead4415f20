"""A script reads the same however it was saved, and a rewrite keeps the way that it was saved."""

import codecs
from pathlib import Path
from textwrap import indent

import pytest

import tvmscript_lite as tvms

CLEAN = '''\
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def größe(A: T.Buffer((8,), "float32"), Ü: T.Buffer((8,), "float32")):
    """Doubles.

    Été.
    """
    T.func_attr({"note": "café"})
    for i in range(8):  # naïve
        Ü[i] = A[i] * 2.0
        A[i] = 0.0
'''
UNTIDY = CLEAN.replace("] * 2", "]*2")
LOG = "[12:01:07] pass.cc:41: Warning: it's (still running\n  step 3) 50% \x1b[0m\n"

# These change how the same lines are stored, so a rewrite must give the tidy text stored alike.
STORED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "bom before the script": lambda text: codecs.BOM_UTF8 + text.split("\n", 3)[3].encode(),
    "latin-1": lambda text: ("# -*- coding: latin-1 -*-\n" + text).encode("latin-1"),
    "latin-1 cr": lambda text: ("#!python\n# coding: latin-1\n" + text).replace("\n", "\r").encode("latin-1"),
    "cp1252": lambda text: ("#!python\n# coding=cp1252\n# €\n" + text).encode("cp1252"),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-32": lambda text: codecs.BOM_UTF32_LE + text.encode("utf-32-le"),
    "no final newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: indent(text, "        ").encode(),
    "log above": lambda text: (LOG + text).encode(),
    "log below": lambda text: (text + LOG).encode(),
    "form feed above": lambda text: text.replace("\n\n@", "\n\f\n@").encode(),
}  # fmt: skip
TYPED = {
    "tabs": CLEAN.replace("    ", "\t"),
    "two spaces": CLEAN.replace("    ", "  "),
    "form feed inside": CLEAN.replace("    for", "\f\n\f    for"),
    "trailing space": CLEAN.replace("\n", " \t\n"),
    "mixed line ends": CLEAN.replace(":\n", ":\r\n"),
    "backslash": CLEAN.replace(" * ", " \\\n  * "),
    "backslash in the header": CLEAN.replace("in range", "\\\nin range"),
    "semicolons": CLEAN.replace("2.0\n        A[i] = 0.0", "2.0; A[i] = 0.0;"),
    "comment at the margin": CLEAN.replace("        A[i] =", "# why\n        A[i] ="),
    "decomposed name": CLEAN.replace("Ü[i]", "U\u0308[i]"),
    "log on the decorator's line": CLEAN.replace("from tvm", "[12:01:07] dump.cc:41: # from tvm"),
    "name with vowel signs": CLEAN.replace("Ü", "मान"),
}


def read(content):
    Path("k.py").write_bytes(content)
    (function,) = tvms.load("k.py").values()
    return function


@pytest.mark.parametrize("way", STORED)
def test_however_it_is_stored(tvms_cli, way):
    tvms.assert_structural_equal(read(STORED[way](UNTIDY)), tvms.parse(CLEAN))
    assert tvms_cli("check", "k.py")[:2] == (0, "")
    assert tvms_cli("fmt", "k.py")[0] == 0
    assert Path("k.py").read_bytes() == STORED[way](CLEAN)


@pytest.mark.parametrize("way", TYPED)
def test_however_it_is_typed(tvms_cli, way):
    printed = read(TYPED[way].encode()).script()
    tvms.assert_structural_equal(tvms.parse(printed), tvms.parse(CLEAN))
    assert tvms_cli("check", "k.py")[:2] == (0, "")
    assert tvms_cli("fmt", "k.py")[0] == 0
    tvms.assert_structural_equal(read(Path("k.py").read_bytes()), tvms.parse(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "line", "name"),
    [
        ('"note"', "\u201cnote\u201d", 10, "left double quotation mark"),
        ('"note"', '"note\u201d', 10, "right double quotation mark"),
        ('"note"', "\u2018note\u2019", 10, "left single quotation mark"),
        (" * ", "\u00a0* ", 12, "no-break space"),
        ("    for", "\u00a0\u00a0\u00a0\u00a0for", 11, "no-break space"),
        ("    ", "\u00a0 \u00a0 ", 6, "no-break space"),
        ("def ", "def\u00a0", 5, "no-break space"),
        ("@T", "\u00a0@T", 4, "no-break space"),
        ("A[i] *", "A\u200b[i] *", 12, "zero width space"),
        ("= 0.0", "= \u22121.0", 13, "minus sign"),
        ("= 0.0", "= 1\u00b2", 13, "superscript two"),
        ("= 0.0", "= \u0661", 13, "arabic-indic digit one"),
    ],
)
def test_a_character_from_a_word_processor_is_named(old, new, line, name):
    text = CLEAN.replace(old, new)
    with pytest.raises(tvms.ScriptError, match=name) as caught:
        tvms.parse(text)
    assert caught.value.diagnostics[0].span.line == line
    assert name in tvms.check_source(text)[0].message


def test_a_dump_saved_in_colour_is_named_as_such():
    with pytest.raises(tvms.ScriptError, match="colour codes"):
        tvms.parse(CLEAN.replace("@T", "\x1b[35m@T\x1b[39m"))


def test_an_undeclared_encoding_is_refused_at_the_character(tvms_cli):
    Path("k.py").write_bytes(CLEAN.encode("latin-1"))
    status, _, err = tvms_cli("fmt", "k.py")
    assert status == 2
    assert err.startswith("k.py:5:7: this is not valid utf-8")


@pytest.mark.parametrize("encoding", ["hex", "ascii", "utf-16"])
def test_a_wrong_declaration_is_refused(tvms_cli, encoding):
    with pytest.raises(tvms.ScriptError, match=f"this is not valid {encoding}"):
        read(f"# coding: {encoding}\n{CLEAN}".encode())


@pytest.mark.parametrize("command", ["check", "print", "fmt"])
def test_a_script_cannot_drive_the_terminal(tvms_cli, command):
    Path("k.py").write_text(
        CLEAN.replace("0.0", "'\x1b]0;x\x07\u202e [red]' oops"), encoding="utf-8"
    )
    _, out, err = tvms_cli(command, "k.py")
    assert "[red]" in out + err
    assert not set(out + err) & set("\x1b\x07\u202e")


def test_nor_can_it_on_a_terminal(tvms_cli, monkeypatch):
    monkeypatch.setattr("tvmscript_lite.cli.report.has_colour", lambda stream: True)
    Path("k.py").write_text(
        CLEAN.replace("0.0", "A[8]  # \x1b[2J [/bold] :smile:"), encoding="utf-8"
    )
    out = tvms_cli("check", "k.py")[1]
    assert "[/bold] :smile:" in out
    assert "\x1b[2J" not in out


def test_printed_strings_are_escaped():
    printed = tvms.parse(CLEAN.replace("café", "\x1b[2J\u202e")).script()
    assert r'"\x1b[2J\u202e"' in printed
