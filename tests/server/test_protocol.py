"""`tvms server` in a process of its own, as editors see it."""

import asyncio
import json
import random
import subprocess
import sys

import pytest
import pytest_lsp
from editor import Buffer
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities
from random_edits import PROGRAM, history

from tvmscript_lite import check_source

pytestmark = pytest.mark.asyncio(loop_scope="module")

HEADER = "from tvm.script import tirx as T\n\n\n"
KERNEL = """\
@T.prim_func(s_tir=True)
def scale(A: T.Buffer((8, 4), "float32"), B: T.Buffer((8,), "float32")):
    S = T.sblock_alloc_buffer((8,), "float16", scope="shared")
    for i, k in T.grid(8, 4):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = T.float32(0.0)
            B[vi] = B[vi] + A[vi, vk] * T.float32(2.0)
"""
FILE = HEADER + KERNEL
SERVER = ClientServerConfig([sys.executable, "-m", "tvmscript_lite", "server"])


async def start(client, editor, encodings=None):
    capabilities, client.published = client_capabilities(editor), {}
    capabilities.general = types.GeneralClientCapabilities(position_encodings=encodings)
    client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = lambda params: (
        client.published.update({params.uri: params})
    )
    result = await client.initialize_session(types.InitializeParams(capabilities))
    client.encoding = result.capabilities.position_encoding


@pytest_lsp.fixture(config=SERVER, scope="module")
async def client(lsp_client: LanguageClient):
    await start(lsp_client, "visual-studio-code")
    yield
    await lsp_client.shutdown_session()


@pytest_lsp.fixture(config=SERVER, scope="module")
async def utf8_client(lsp_client: LanguageClient):
    await start(lsp_client, "neovim", ["utf-8", "utf-16"])
    yield
    await lsp_client.shutdown_session()


def opened(client, path, text, language="python"):
    buffer = Buffer(client, path.as_uri(), text)
    item = types.TextDocumentItem(buffer.uri, language, buffer.version, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    return buffer


@pytest.fixture
def edit(client, tmp_path):
    """Opens a text that is not on disk, and closes it after the test."""
    buffers = []

    def open_(text, name="ké rnel.py", language="python"):
        buffers.append(opened(client, tmp_path / name, text, language))
        return buffers[-1]

    yield open_
    for each in buffers:
        client.text_document_did_close(types.DidCloseTextDocumentParams(each.id))


# ---- Findings and fixes


async def test_findings_follow_the_typing_and_go_with_the_file(client, tmp_path):
    file = opened(client, tmp_path / "k.py", FILE)
    assert await file.findings() == []
    file.replace("A[vi, vk]", "A[vi, vk + 1]")
    assert await file.findings() == [("out-of-bounds", "A[vi, vk + 1]")]
    file.replace("    for i, k", "    B[0] = T.max(B[\n    for i, k")
    assert [code for code, _ in await file.findings()] == ["syntax", "out-of-bounds"]
    assert "`0` to `3`" in await file.hover("A[vi, |vk")
    client.text_document_did_close(types.DidCloseTextDocumentParams(file.id))
    file.version = None
    assert await file.findings() == []


async def test_it_is_silent_outside_scripts(edit):
    host = "import numpy as np\ndef f( x ):\n    return np.sum(x +\n"
    for file in edit(host, "host.py"), edit(FILE + host):
        assert await file.findings() == []
        assert await file.hover("np.sum(|x") is None
        assert await file.ask("definition", "np.sum(|x") is None
        assert await file.ask("prepareRename", "np.sum(|x") is None
        assert await file.ask("rename", "np.sum(|x", new_name="y") is None
        assert not await file.ask("completion", "np.|sum")
        assert await file.actions("np.sum") == {}
        assert await file.formatted() == file.text


async def test_a_note_says_what_was_not_checked(edit):
    file = edit("from elsewhere import helper\n" + FILE + "    helper(B)\n")
    assert await file.findings() == [("unchecked", "scale")]
    assert "checked in part" in file.client.published[file.uri].diagnostics[0].message


async def test_quick_fixes(edit):
    file = edit(FILE.replace("T.grid", "T.gird"))
    actions = await file.actions("T.gird")
    ignored = file.text.replace("(8, 4):", "(8, 4):  # tvms: ignore[name]")
    assert actions == {"Replace with `grid`": FILE, "Ignore `name` on this line": ignored}
    assert check_source(ignored) == []
    assert await file.actions("T.gird", ["source.fixAll"]) == {}  # It is a guess.


async def test_all_certain_fixes_at_once(edit):
    file = edit(FILE.replace("(8, 4)", "(8,\u200b 4)").replace("* T", "*\u00a0T"))
    assert [*(await file.actions("@T", ["source.fixAll"])).values()] == [FILE]


async def test_settings_apply_and_are_read_again(edit, tmp_path):
    settings = tmp_path / "pyproject.toml"
    settings.write_text('[tool.tvms]\nignore = ["out-of-bounds"]\nline-length = 60\n')
    file = edit(FILE.replace("A[vi, vk]", "A[vi, 4]"))
    assert await file.findings() == []
    assert "def scale(\n" in await file.formatted()
    settings.write_text("[tool.tvms]\n")
    assert await file.findings(until=bool) == [("out-of-bounds", "A[vi, 4]")]
    settings.write_text("[tool.tvms]\nignore = 3\n")
    await file.findings(until=lambda found: [text for _, text in found] == ["scale"])
    assert "nothing is checked" in file.client.published[file.uri].diagnostics[0].message


async def test_what_comes_from_another_file(edit, tmp_path):
    (tmp_path / "__init__.py").touch()
    other = tmp_path / "sizes.py"
    macro = "@T.inline\ndef clear(X):\n    X[9] = 0\n"
    other.write_text("#\n" * 400 + f"{HEADER}LAST = 3\n{macro}")
    text = "from .sizes import LAST, clear\n" + FILE.replace("A[vi, vk]", "A[vi, LAST]")
    (tmp_path / "k.py").write_text(text)
    file = edit(text, "k.py")
    assert await file.findings() == []
    found = await file.ask("definition", "vi, |LAST")
    assert found.range.start == file.at("LAST")
    other.write_text(other.read_text().replace("= 3", "= 4"))
    assert await file.findings(until=bool) == [("out-of-bounds", "A[vi, LAST]")]
    file.replace("    for i, k", "    clear(B)\n    for i, k")
    assert ("out-of-bounds", "clear(B)") in await file.findings()


async def test_formatting_is_that_of_the_command(edit):
    file = edit(FILE.replace("(8, 4)", "( 8,4 )").replace("\n", "\r\n") + "x=( 1 )")
    assert await file.formatted() == FILE.replace("\n", "\r\n") + "x=( 1 )"


# ---- Questions


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("|S = T", ['S: T.Buffer((8,), "float16", scope="shared")']),
        ("+ |A[", ['A: T.Buffer((8, 4), "float32", scope="global")']),
        ("A[vi, |vk]", ["vk: int32", "`0` to `3`"]),
        ("[|i, k]", ["i: int32", "`0` to `7`"]),
        ('"s|um"', ["T.reads(A[vi, vk])", "T.writes(B[vi])", "64 FLOPs"]),
        ("T.gr|id", ["T.grid(", "loop"]),
        ("@T.pr|im_func", ["prim_func"]),
    ],
)
async def test_hover(edit, marked, expected):
    text = await edit(FILE).hover(marked)
    assert [each for each in expected if each not in text] == [], text


async def test_hover_in_relax_and_in_a_factory(edit):
    file = edit(PROGRAM)
    assert 'z: R.Tensor((8,), dtype="float32")' in await file.hover("return |z")
    assert "def copy(A:" in await file.hover("cls.c|opy")
    assert "assumed" in await file.hover("|C[k] =")


@pytest.mark.parametrize(
    ("typed", "marked", "definition", "expected"),
    [
        ("S[vi] = A[vi, ", "|S[vi]", "|S = T", '"float16"'),
        ("S[vi] = A[vi, ", "S[|vi]", "|vi, vk = T", "`0` to `7`"),
        ("S[0] = T.nothing(k)", "(|k)", "|k in", "`0` to `3`"),
        ("for j in range(k)\n                S[j] = 0", "(|k)", "|k in", "`0` to `3`"),
        ("for k in range(9)\n                S[k] = 0", "S[|k]", None, None),
        ("i, j = 1, (\n            S[i] = ", "S[|i]", None, None),
        ("T.evaluate(k=", "(|k=", None, None),
        ("T.evaluate(B.k +", "B.|k", None, None),
        ("pass\n    S[k] = ", "S[|k]", None, None),
    ],
)
async def test_names_in_a_half_written_statement(edit, typed, marked, definition, expected):
    file = edit(f"{FILE}            {typed}\n")
    found, text = await file.ask("definition", marked), await file.hover(marked)
    assert (found and found.range.start) == (definition and file.at(definition))
    assert expected in text if expected else text is None


async def test_a_function_in_a_half_written_call(edit):
    file = edit(PROGRAM.replace("cls.inner(y)", "cls.inner(y, ,"))
    assert (await file.ask("definition", "cls.|inner")).range.start == file.at("def |inner")
    assert "def inner(" in await file.hover("cls.|inner")


async def test_definition_and_references(edit):
    file = edit(PROGRAM)

    async def references(marked, with_own=True):
        found = await file.ask("references", marked, context=types.ReferenceContext(with_own))
        return [each.range.start for each in found]

    for use, definition in [
        ("B[|v]", "|v = T"),
        ("cls.|copy", "def |copy"),
        ("range(|N)", "|N = 8"),
        ("|clear(Z", "def |clear"),
    ]:
        assert (await file.ask("definition", use)).range.start == file.at(definition)
    assert await references("|y = R.add") == [file.at("|y = R.add"), file.at("return |y")]
    assert await references("def |inner", False) == [file.at("cls.|inner")]


async def test_rename(edit):
    file = edit(PROGRAM)
    assert file.under(await file.ask("prepareRename", "cls.co|py")) == "copy"
    expected = PROGRAM.replace("def copy", "def move").replace("cls.copy", "cls.move")
    assert await file.renamed("cls.co|py", "move") == expected
    assert await file.renamed("clear(|Z", "Out") == PROGRAM.replace("Z", "Out")
    with pytest.raises(JsonRpcException, match="`j` is taken"):
        await file.renamed("clear(|Z", "j")


async def test_outline(edit):
    def names(symbols):
        return [(each.name, *names(each.children)) for each in symbols]

    found = await edit(PROGRAM.replace("return z", "return (")).ask("documentSymbol")
    members = ("twice",), ("copy", ("copy",)), ("zero",), ("fill",), ("inner",), ("main",)
    assert names(found) == [("clear",), ("Module", *members), ("shift",)]


async def test_completion_has_the_names_of_the_version(edit):
    async def labels(file, marked):
        return {each.label for each in await file.ask("completion", marked)}

    new = edit(FILE + "            T.\n")
    old = edit(
        FILE.replace("tirx", "tir").replace("sblock", "block").replace("(s_tir=True)", ""), "old.py"
    )
    assert await labels(new, " T.|\n") & {"sblock", "block", "exp"} == {"sblock", "exp"}
    assert await labels(old, "T.|grid") & {"sblock", "block", "exp"} == {"block", "exp"}
    assert {"remap", "spatial"} <= await labels(new, "T.axis.|remap")
    for i, rest in enumerate(["", "\ndef f(): pass\n"]):
        assert "prim_func" in await labels(edit(f"{HEADER}@T.{rest}", f"{i}.py"), "@T.|")
    assert not await labels(edit(f"{HEADER}@functools.\nx = T.", "host.py"), "x = T.|")
    live = edit(FILE.replace("tvm.script", "tvmscript_lite.script"), "live.py")
    assert "sblock" in await labels(live, "T.|grid")
    module = edit(PROGRAM, "module.py")
    assert await labels(module, "cls.|inner") == {"twice", "copy", "zero", "fill", "inner", "main"}
    assert {"add", "nn", "call_tir"} <= await labels(module, "R.|add")


# ---- Positions and documents


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_positions_beyond_ascii(client, utf8_client, tmp_path, newline):
    assert (client.encoding, utf8_client.encoding) == ("utf-16", "utf-8")
    text = "\ufeff# \u2028 \f\n" + FILE + '    T.call_extern("int32", "\U0001f600é", B[7], B[0])\n'
    for each in client, utf8_client:
        file = opened(each, tmp_path / "k.py", text.replace("\n", newline))
        file.replace("B[7]", "B[8]")
        assert await file.findings() == [("out-of-bounds", "B[8]")]
        assert "(8,)" in await file.hover(", |B[0]")
        assert await file.renamed(", |B[0]", "\U00020000") == file.text.replace(
            "B[", "\U00020000["
        ).replace("B:", "\U00020000:")


async def test_markdown(edit):
    code = "".join(f"  {x}" if x.strip() else x for x in FILE.splitlines(keepends=True))
    page = f"# A é\n\n- B[vi] is:\n\n  ```python\n{code}  ```\n"
    file = edit(page.replace("A[vi, vk]", "A[vi,4]"), "page.md", "markdown")
    assert await file.findings() == [("out-of-bounds", "A[vi,4]")]
    assert await file.hover("- |B[vi]") is None
    assert await file.renamed("+ |A[", "X") == file.text.replace("A[", "X[").replace("(A:", "(X:")
    assert await file.formatted() == page.replace("A[vi, vk]", "A[vi, 4]")


async def test_a_notebook(client, tmp_path):
    uri = (tmp_path / "n.ipynb").as_uri()
    texts = [
        "%time x = 1\n" + HEADER + "LAST = 3",
        "T.grid in *prose*",
        KERNEL.replace("vi, vk]", "vi,LAST]"),
    ]
    cells = host, _, kernel = [Buffer(client, f"cell:/n.ipynb#{i}", x) for i, x in enumerate(texts)]
    kinds = [(2, "python"), (1, "markdown"), (2, "python")]
    listed = [
        types.NotebookCell(types.NotebookCellKind(k), x.uri)
        for x, (k, _) in zip(cells, kinds, strict=True)
    ]
    items = [
        types.TextDocumentItem(x.uri, name, 1, x.text)
        for x, (_, name) in zip(cells, kinds, strict=True)
    ]
    notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, listed)
    client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))

    def change(**changes):
        event = types.NotebookDocumentChangeEvent(
            cells=types.NotebookDocumentCellChanges(**changes)
        )
        document = types.VersionedNotebookDocumentIdentifier(2, uri)
        client.notebook_document_did_change(types.DidChangeNotebookDocumentParams(document, event))

    assert await kernel.findings() == []
    found = await kernel.ask("definition", "|LAST")
    assert (found.uri, found.range.start) == (host.uri, host.at("LAST"))
    assert await kernel.renamed("|S = ", "Q") == kernel.text.replace("S = ", "Q = ")
    assert await kernel.formatted() == kernel.text.replace(",LAST", ", LAST")
    assert [x.name for x in await kernel.ask("documentSymbol")] == ["scale"]
    change(text_content=[types.NotebookDocumentCellContentChanges(*host.change("= 3", "= 4"))])
    assert await kernel.findings(until=bool) == [("out-of-bounds", "A[vi,LAST]")]
    removal = types.NotebookCellArrayChange(2, 1)
    change(structure=types.NotebookDocumentCellChangeStructure(removal, did_close=[kernel.id]))
    kernel.version = None
    assert await kernel.findings() == []


# ---- Whatever is sent


async def test_no_text_and_no_position_draws_an_error(edit):
    rng, file = random.Random(0), edit(PROGRAM)
    for text in [
        *history(PROGRAM, rng, 8),
        "",
        "\0",
        "@T.prim_func\n",
        HEADER + "@T.prim_func\ndef",
    ]:
        file.replace(file.text, text)
        places = [file.position(rng.randint(0, len(text))) for _ in range(3)]
        for at in *places, types.Position(10**6, 0), types.Position(0, 10**6):
            await asyncio.gather(
                *[
                    file.ask(x, position=at)
                    for x in ("hover", "definition", "prepareRename", "completion")
                ]
            )
        await file.ask("documentSymbol")
        shown = [code for code, _ in await file.findings() if code != "unchecked"]
        assert shown == [each.code for each in check_source(text)]


async def test_it_outlives_requests_that_make_no_sense(client, edit, tmp_path):
    never_opened = Buffer(client, (tmp_path / "none.py").as_uri(), FILE)
    assert await never_opened.hover("|A[") is None
    never_opened.replace("A[", "B[")
    with pytest.raises(JsonRpcException):
        await client.protocol.send_request_async("no/suchMethod", {})
    body = b"{ not JSON"
    client._server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    assert await edit(FILE, "nul\0.py").findings() == []
    assert await edit(FILE).findings() == []


async def test_an_orderly_shutdown_is_silent_and_succeeds():
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **each}).encode() for each in messages]
    given = b"".join(b"Content-Length: %d\r\n\r\n%b" % (len(each), each) for each in bodies)
    command = [sys.executable, "-m", "tvmscript_lite", "server"]
    done = subprocess.run(command, input=given, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b'"id": 2' in done.stdout
