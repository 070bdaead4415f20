import pytest
from scripts import EXAMPLES, body_of, example, lines, text_of

import tvmscript_lite as tvms
from tvmscript_lite.fmt import Style, format_file, formatter, spelling
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Source


def formatted(body, version="0.27", **options):
    text = text_of(body, "A: T.Buffer((16,), 'float32'), i: T.int32", version)
    result = tvms.format_source(text, dialect=version, **options)
    assert tvms.format_source(result, dialect=version, **options) == result
    return body_of(result)


RESPELLED = {
    "A[ i ]+=((2*A[i])+(1))": "A[i] += 2 * A[i] + 1",
    "A[(i - (i - 1))] = A[(i >> 1) & 3]": "A[i - (i - 1)] = A[(i >> 1) & 3]",
    "for x in T.serial(0, 4): A[x] = 1; A[0] = 2": "for x in range(4):\n    A[x] = 1\n    A[0] = 2",
    "for x in T.thread_binding(0, 4, 'threadIdx.x'):\n  pass": 'for x in T.thread_binding(4, thread="threadIdx.x"):\n    pass',
    "for x in range(2):\n for (y, z) in T.grid(i, 3):\n  A[x] = 0": "for x, y, z in T.grid(2, i, 3):\n    A[x] = 0",
    "X = T.alloc_buffer([4], scope='local', dtype='int8', data=None)": 'X = T.alloc_buffer((4,), "int8", scope="local")',
    "X = T.decl_buffer(4, 'float32', A.data)": 'X = T.decl_buffer(4, "float32", A.data)',
    "X = T.buffer_decl([4], dtype='float32', elem_offset=0, offset_factor=1, align=64)": "X = T.Buffer((4,))",
    "n = T.var('int32')": "n = T.int32()",
    "A[T.floordiv(i + 1, 2)] = T.exp(T.cast(i, 'float32'), dtype='float32')": 'A[(i + 1) // 2] = T.exp(T.Cast("float32", i))',
    "T.evaluate(T.call_extern('it\\'s', '\"', dtype='int32'))": """T.call_extern("int32", "it's", '"')""",
    "for x, y in T.grid(4, i):\n with T.sblock():\n  v = T.axis.S(4, x)\n  w = T.axis.R(i, y)\n  T.reads([A[v], A[0 : w]])": (
        'for x, y in T.grid(4, i):\n    with T.sblock():\n        v, w = T.axis.remap("SR", [x, y])\n        T.reads(A[v], A[0:w])'
    ),
}
KEPT = [
    # `range` simplifies its extent and `T.grid` does not, so merging would change the IR.
    "for x in range(2):\n    for y in range(1 + i):\n        A[y] = 0",
    "for x in range(2):\n    for y in range(x):\n        A[y] = 0",
    "for x in range(2):  # outer\n    for y in range(2):\n        A[y] = 0",
    # The IR of these is unknown, so that only the safe respellings apply.
    "for x in range(M):\n    for y in range(N):\n        A[T.floordiv(x, 2)] = 0",
    "X = T.alloc_buffer((4,), offset_factor=1)",
    "A[0] = (i < 1) == (i < 2)",
    "A[0]  =  1  # fmt: skip",
    "# fmt: off\nA[0]  =  [1,\n          2]\n# fmt: on\nA[1] = 2",
]


@pytest.mark.parametrize(
    ("body", "expected"), [*RESPELLED.items(), *[(each, each) for each in KEPT]]
)
def test_spelling(body, expected):
    assert formatted(body) == expected


def test_one_risky_respelling_does_not_hold_up_the_others():
    nest = "for x in range(2):\n    for y in range({}):\n        A[y] = 0\n"
    assert formatted(nest.format("1 + i") + nest.format("i")).endswith(
        nest.format("1 + i") + "for x, y in T.grid(2, i):\n    A[y] = 0"
    )


def test_spellings_stay_within_the_files_own_version():
    body = "n = T.var('int32')\nfor x in T.parallel(0, n):\n    A[x] = T.exp(A[x], dtype='float32')"
    assert formatted(body, "0.8") == body.replace("'", '"')


UNTIDY = """import math
from tvm.script import tirx as T
x  =  'host code stays'

def make( n ):
  @T.prim_func(s_tir=True, private=False)
  def kernel(first_input:T.Buffer([n,n]),  # rows
             second_input:T.Buffer([n,n]), result:T.Buffer([n,n]))->None:  # header
    \'\'\'A docstring.\'\'\'
    T.func_attr({'global_symbol':'kernel','tirx.noalias':True,'order':[1,2,3],'schedule_rule':'a long name'})


    # leading
    for i, j in T.grid(n, n):
      with T.sblock('b'):
        T.reads(first_input[i,j],  # first
                # second
                second_input[j,i])
        result[i,j]=first_input[i,j]*second_input[j,i]*math.pi+first_input[j,i]*second_input[i,j]-T.exp(result[i,j])
        result[i,j]=T.if_then_else(0<i and i<n-1 and 0<j and j<n-1,first_input[i-1,j-1],second_input[i,j])
        result[i * 1000000 + j * 1000000 + i * 1000000 + j * 1000000, i * 1000000 + j * 1000000 + i * 1000000] = 0
        # end of block
    if n>1000000000000000000000 and n<2000000000000000000000 and n!=1500000000000000000000 or n==7: pass
    # before else
    else:
      result[0,0] = (  # why
         1 +  # one
         n)
      result[0,0] = first_input[0,0]+first_input[0,0]+first_input[0,0]+first_input[0,0]+first_input[0,0]  # noqa: E501
  return  kernel
"""


def test_layout(golden):
    result = tvms.format_source(UNTIDY)
    assert result == golden
    assert tvms.format_source(result) == result


def test_the_layout_does_not_depend_on_earlier_wrapping():
    narrow = tvms.format_source(UNTIDY, line_length=40)
    assert tvms.format_source(narrow) == tvms.format_source(UNTIDY)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_are_formatted_and_the_printers_output_is_a_fixed_point(path):
    assert tvms.format_source(path.read_text()) == path.read_text()
    printed = example(path.stem).script()
    assert tvms.format_source(tvms.format_source(printed, line_length=60), line_length=0) == printed


def test_respelling_without_layout():
    body = "for x in T.serial(0,4):\n  for y in range( 4 ):\n    A[ x ]=2*T.floormod(x+1,2)"
    assert (
        formatted(body, layout=False)
        == "for x in range(4):\n  for y in range( 4 ):\n    A[ x ]=2*((x + 1) % 2)"
    )


def test_a_fence_around_a_definition_holds_unless_told_otherwise():
    kernel = "@T.prim_func\ndef f(A: T.handle):\n    T.evaluate( 1 )\n"
    text = f"# fmt: off\n{kernel}# fmt: on\n{kernel}"
    tidy = kernel.replace("( 1 )", "(1)")
    assert tvms.format_source(text) == f"# fmt: off\n{kernel}# fmt: on\n{tidy}"
    assert tvms.format_source(text, format_fenced=True) == f"# fmt: off\n{tidy}# fmt: on\n{tidy}"


def test_a_relax_member_that_is_no_script_keeps_its_text():
    text = "@I.ir_module\nclass M:\n    @R.function\n    async def f( x ):\n      return  x\n"
    assert tvms.format_source(text) == text


@pytest.mark.parametrize("name", ["softmax", "module"])
def test_canonical(name, golden):
    text = next(path for path in EXAMPLES if path.stem == name).read_text()
    result = tvms.format_source(text, canonical=True)
    assert result == golden
    assert tvms.structural_equal(tvms.parse(result), tvms.parse(text), compare_names=True)
    assert tvms.format_source(result, canonical=True) == result


def test_canonical_never_bakes_in_a_host_value():
    text = "N = 4\n" + text_of("A[N] += 1", 'A: T.Buffer((16,), "float32")')
    assert tvms.format_source(text, canonical=True) == text


@pytest.mark.parametrize("body", ["A[0] = = 1", "f(a=1, 2)", "1 = i"])
def test_invalid_python_is_an_error(body):
    with pytest.raises(tvms.ScriptError, match="<script>:6:"):
        formatted(body)


def test_valid_python_that_is_no_script_is_left():
    text = text_of("try:\n    A[0]=1\nfinally:\n    pass")
    assert tvms.format_source(text) == text


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text.replace("  # note", ""), "a comment would be lost"),
        (lambda text: text.replace("(i + 1)", "i + 1"), "would parse differently"),
        (lambda text: text.replace("* 2", "*"), "would not parse"),
        (lambda text: text + " ", "is not stable"),
    ],
)
def test_a_faulty_layout_is_never_returned(damage, reason, monkeypatch):
    lay_out, calls = formatter.lay_out, []

    def faulty(*args):
        calls.append(text := damage(lay_out(*args)))
        return text + " " * len(calls) * text.endswith(" ")

    monkeypatch.setattr(formatter, "lay_out", faulty)
    with pytest.raises(tvms.ScriptError, match=reason):
        tvms.format_source(text_of(lines("A[(i + 1) * 2]=0  # note")))


def test_a_comment_on_a_declaration_that_joins_the_signature_stays_in_the_body():
    text = text_of("# the input\nX = T.match_buffer(x, (4,))\nX[0] = 1", params="x: T.handle")
    assert body_of(tvms.format_source(text, canonical=True)) == "# the input\nX[0] = T.float32(1.0)"


EVERY_RULE = """from tvm.script import tirx as T
@T.prim_func(s_tir=True, private=False)
def main(A: T.Buffer[(4, 4), "int32"], p: T.Ptr[T.int8]) -> None:
    n = T.var("int32")
    X = T.sblock_alloc_buffer([4], dtype="float32", scope="global")
    Y = T.sblock_alloc_buffer(shape=(4,))
    T.evaluate(T.call_extern("f", dtype="int32"))
    for t in T.thread_binding(0, 4, "threadIdx.x"):
        X[T.floordiv(t, 2)] = T.cast(t, "float32")
    for k in T.grid(4):
        Y[k] = 0
    for k in T.serial(1, 4, step=1):
        Y[k] = 0
    for i in T.serial(4):
        for j in range(4):
            with T.sblock("b"):
                vi = T.axis.S(4, i)
                vj = T.axis.spatial(4, j)
                T.writes([A[vi, vj]])
                A[vi, vj] = 0
    with T.sblock("c"):
        vk = T.axis.S(4, 0)
        Y[vk] = 0
"""
RULE_NAMES = [rule.name for rule in [*spelling.RULES, *spelling.MERGING_RULES]]


def test_every_rule(golden):
    assert tvms.format_source(EVERY_RULE) == golden


@pytest.mark.parametrize("name", RULE_NAMES)
def test_the_other_rules_work_without_one(name, monkeypatch):
    with_all = tvms.format_source(EVERY_RULE)
    for table in ["RULES", "MERGING_RULES"]:
        others = [rule for rule in getattr(spelling, table) if rule.name != name]
        monkeypatch.setattr(spelling, table, others)
    without = tvms.format_source(EVERY_RULE)
    assert without != with_all
    tvms.assert_structural_equal(tvms.parse(without), tvms.parse(EVERY_RULE))


def test_respelling_without_layout_keeps_the_lines_of_a_call():
    body = "X = T.alloc_buffer(\n    [4],\n    scope='local',\n)"
    assert formatted(body, layout=False) == body.replace("[4]", "(4,)")


def test_an_uncertain_deprecated_form_is_respelled_only_if_the_ir_can_be_compared():
    assert formatted('x = T.var("handle")\nT.evaluate(x)') == "x = T.handle()\nT.evaluate(x)"
    assert formatted('x = T.var("handle")\nT.evaluate(N)') == 'x = T.var("handle")\nT.evaluate(N)'


def test_what_is_skipped_gets_a_note():
    foreign = "from other import T as O\n@O.prim_func\ndef g():\n    pass\n"
    text = text_of("try:\n    pass\nfinally:\n    pass") + foreign
    notes = format_file(ScriptFile(Source(text)), Style()).notes
    assert [(note.code, note.severity) for note in notes] == [
        ("foreign", "note"),
        ("syntax", "note"),
    ]


def test_canonical_keeps_a_modules_docstring_and_each_root_comment():
    member = '    @T.prim_func(s_tir=True)\n    def {}(A: T.Buffer((4,), "int32")):\n        # with T.sblock("root"):\n{}'
    block = '        with T.sblock("b"):\n            T.reads()\n            T.writes(A[0])\n            A[0] = 0\n'
    members = [member.format("f", block), member.format("g", "        A[0] = 0\n")]
    text = '@I.ir_module\nclass M:\n    """Doc."""\n' + "\n".join(members)
    assert tvms.format_source(text, canonical=True) == text


@pytest.mark.parametrize("host", ["def make(range):", "def make(range=4):", "range = 4\nif True:"])
@pytest.mark.parametrize("loop", ["T.serial(range)", "T.serial(4)", "T.grid(4)"])
def test_a_hidden_range_is_not_written(host, loop):
    kernel = f"    @T.prim_func\n    def f(A: T.Buffer((4,))):\n        for i in {loop}:\n            A[i] = 0\n"
    assert loop in tvms.format_source(f"from tvm.script import tirx as T\n{host}\n{kernel}")


RELAX = """\
@R.function(private=False,pure=False)
def f(x: R.Tensor([2,3],'int8'), s: R.Shape(("n",)))->R.Tuple(R.Tensor([2,3],'int8'), R.Shape(ndim=1)):
    n = T.int64()
    both: R.Tuple(R.Tensor([2,3],'int8'), R.Shape([n])) = (x, s)  # a pair
    y = R.call_packed("g", x,  # first
        R.prim_value(T.floordiv(n, 2)), ty_args=R.Any)
    return x, s
"""


def test_relax_is_laid_out_and_gets_none_of_the_rules_for_kernels():
    wrapped = tvms.format_source(RELAX, line_length=50)
    assert wrapped == (
        """\
@R.function(pure=False)
def f(
    x: R.Tensor((2, 3), dtype="int8"),
    s: R.Shape(["n"]),
) -> R.Tuple(
    R.Tensor((2, 3), dtype="int8"),
    R.Shape(ndim=1),
):
    n = T.int64()
    both: R.Tuple(
        R.Tensor((2, 3), dtype="int8"),
        R.Shape([n]),
    ) = x, s  # a pair
    y = R.call_packed(
        "g",
        x,  # first
        R.prim_value(T.floordiv(n, 2)),
        ty_args=R.Any,
    )
    return (x, s)
"""
    )
    assert tvms.format_source(wrapped, line_length=0) == tvms.format_source(RELAX, line_length=0)
    printed = tvms.parse(RELAX).script()
    assert tvms.format_source(tvms.format_source(printed, line_length=40), line_length=0) == printed


def test_canonical_relax_keeps_its_comments_and_the_name_for_r():
    head = "from tvm.script import relax as X\n@X.function\n"
    text = f"{head}def f(x: X.Tensor([2], 'int8')):\n    y = -x  # negate\n    return y\n"
    stated = 'X.Tensor((2,), dtype="int8")'
    body = f"    y: {stated} = X.negative(x)  # negate\n    return y\n"
    assert (
        tvms.format_source(text, canonical=True) == f"{head}def f(x: {stated}) -> {stated}:\n{body}"
    )
    # Its printed form would declare `n` with a `T` that the file does not import.
    assert "y = -x" in tvms.format_source(text.replace("2", "'n'"), canonical=True)


def test_a_relax_member_that_cannot_be_read_is_respelled():
    text = "@I.ir_module\nclass M:\n    @R.function\n    def f(x: R.Tensor([2])):\n        return g(x)\n"
    assert tvms.format_source(text) == text.replace("[2]", "(2,)")
