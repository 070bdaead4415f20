"""Small scripts for tests, built around the lines that matter."""

import textwrap
from pathlib import Path

import tvmscript_lite as tvms

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
KERNELS = [path.stem for path in EXAMPLES if "@R.function" not in path.read_text()]

PARAMS = (
    'A: T.Buffer((16,), "float32"), B: T.Buffer((16, 16), "int32"), i: T.int32, j: T.int32, '
    "l: T.int64, u: T.uint32, b: T.int8, f: T.float32, h: T.float16, p: T.bool, a: T.handle"
)


def text_of(body, params=PARAMS, version="0.27"):
    """A file with one function."""
    minor = int(version[2:])
    module = "tirx" if minor >= 24 else "tir"
    options = "(s_tir=True)" if minor >= 25 else ""
    header = (
        f"from tvm.script import {module} as T\n\n\n@T.prim_func{options}\ndef main({params}):\n"
    )
    return header + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"


def read(body, params=PARAMS, version="0.27"):
    return tvms.parse(text_of(body, params, version), dialect=version)


def body_of(text):
    """The body of a file's last function, without its margin or the comment for the root block."""
    lines = text.rstrip("\n").split("\n")
    start = max(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
    while not lines[start].endswith(":"):
        start += 1
    kept = [line for line in lines[start + 1 :] if not line.strip().startswith("# with T.")]
    return textwrap.dedent("\n".join(kept))


def lines(text):
    return textwrap.dedent(text).strip("\n")


def assert_round_trip(node, version=None):
    printed = node.script(version)
    compile(printed, "printed", "exec")
    again = tvms.parse(printed, dialect=version)
    tvms.assert_structural_equal(node, again)
    assert tvms.structural_hash(node) == tvms.structural_hash(again)
    assert again.script() == printed


def example(name, **options):
    (node,) = tvms.load(ROOT / "examples" / f"{name}.py", **options).values()
    return node
