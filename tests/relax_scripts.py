"""Small Relax scripts around a body, for the tests."""

from textwrap import dedent, indent

TENSORS = 'x: R.Tensor((2, 3), "float32"), v: R.Tensor((2,), "float32")'
COPY = """\
@T.prim_func(s_tir=True)
def copy(A: T.Buffer((2,), "float32"), B: T.Buffer((2,), "float32")):
    for i in range(2):
        B[i] = A[i]
"""


def function(body, params=TENSORS, options="", returns=""):
    """A function whose body starts on line 3."""
    lines = indent(dedent(body).strip(), "    ")
    return f"@R.function{options}\ndef main({params}){returns}:\n{lines}\n"


def model(body, params=TENSORS, options="", before=COPY):
    main = function("cls = Net\n" + dedent(body).strip(), params, options)
    return "@I.ir_module\nclass Net:\n" + indent(before + main, "    ")
