import pytest
from scripts import EXAMPLES, example, read, text_of

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.threads import as_loop
from tvmscript_lite.query.dependence import Dependences
from tvmscript_lite.query.functions import functions_in
from tvmscript_lite.transform.lower import pipeline

PARAMS = 'A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")'
BLOCK = 'with T.sblock("b"):\n    vi = T.axis.spatial(4, i)\n    '
LAUNCHES = [
    'for i in T.thread_binding(EXTENT, thread="threadIdx.x"):',
    'with T.launch_thread("threadIdx.x", EXTENT) as i:',
    'i = T.int32()\nwith T.attr(T.iter_var(i, None, "ThreadIndex", "threadIdx.x"), "thread_extent", EXTENT):',
]


def under(header, body, extent=4):
    return "\n".join(
        [header.replace("EXTENT", str(extent)), *["    " + x for x in body.split("\n")]]
    )


@pytest.mark.parametrize("header", ["for i in range(EXTENT):", *LAUNCHES])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (BLOCK + "B[vi] = A[vi]", True),
        (BLOCK + "B[vi // 2] = A[vi]", False),
        (BLOCK + "M = T.match_buffer(B[0:1], (1,))\n    M[0] = M[0] + A[vi]", False),
        (BLOCK + "M = T.match_buffer(B[vi : vi + 1], (1,))\n    M[0] = M[0] + A[vi]", True),
        ("x: T.let = 3 - i\nB[x] = A[i]", True),
        ("V = T.decl_buffer((4,), data=B.data, elem_offset=3 - i)\nV[i] = A[i]", False),
        ("V = T.decl_buffer((1,), data=T.address_of(B[0]))\nV[0] = A[i]", False),
        ('T.call_packed("log", i)', False),
        ('T.tvm_storage_sync("shared")', False),
        ("T.cuda.unheard_of(i)", False),
        ('B[i] = T.call_pure_extern("float32", "tanhf", A[i])', True),
    ],
)
def test_independence_before_lowering(header, body, expected):
    func = read(under(header, body), PARAMS)
    loop = next(filter(as_loop, ir.walk_statements(func.body)))
    assert Dependences(func, disjoint=True).is_independent(loop) == expected


@pytest.mark.parametrize("header", LAUNCHES)
@pytest.mark.parametrize(
    ("body", "extent", "codes"),
    [
        ("B[i] = A[0]", 8, ["out-of-bounds"]),
        ("B[0] = A[i]", 4, ["parallel-write"]),
        ("B[i] = A[i]", 4, []),
        ("B[0] = A[0]", 4, []),
        ("B[i // 2] = A[i // 2]", 4, []),
        ("if i == 0:\n    B[0] = A[i]", 4, []),
        ('L = T.alloc_buffer((1,), scope="local")\nL[0] = A[i]', 4, []),
        ('S = T.alloc_buffer((1,), scope="shared")\nS[0] = A[i]', 4, ["parallel-write"]),
    ],
)
def test_every_form_of_a_launch_gives_the_same_findings(header, body, extent, codes):
    findings = tvms.check_source(text_of(under(header, body, extent), PARAMS))
    assert [each.code for each in findings] == codes


@pytest.mark.parametrize("header", LAUNCHES)
def test_every_form_of_a_launch_gives_the_same_analysis(header):
    total = tvms.analysis.summarize(read(under(header, "B[i] = A[i] * 2.0"), PARAMS)).total
    assert (total.flops, total.bytes_read, total.bytes_written) == (4, 16, 16)


def module(**options):
    members = [
        f'    @T.prim_func(s_tir=True, private={is_private})\n    def {name}(A: T.Buffer(("n",))):\n'
        f"        for i in range({size}):\n            A[i] = A[i] * 2.0\n"
        for size, (name, is_private) in enumerate(options.items(), 2)
    ]
    return tvms.parse("@I.ir_module\nclass Module:\n" + "".join(members))


def size_chosen_by(job, script, **func):
    """The extent of the loop in the function that a job takes."""
    match job:
        case "generate_c":
            return next(
                ir.find(tvms.generate_c(script, **func, optimize=False).function, ir.For)
            ).extent.value
        case "specialize":
            changed = [
                f for f in script.specialize({"n": 9}, **func).values() if f not in script.functions
            ]
            return next(ir.find(changed[0], ir.For)).extent.value
        case "summarize":
            return tvms.analysis.summarize(script, **func).total.flops
    return tvms.analysis.flop_breakdown(script, **func).total


@pytest.mark.parametrize("job", ["generate_c", "specialize", "summarize", "flop_breakdown"])
def test_one_rule_chooses_a_modules_function(job):
    assert size_chosen_by(job, module(helper=True, kernel=False)) == 3
    assert size_chosen_by(job, module(main=True, other=False)) == 2
    assert size_chosen_by(job, module(only=True)) == 2
    assert size_chosen_by(job, module(a=False, b=False), func="b") == 3
    with pytest.raises(tvms.ScriptError, match="2 functions to choose from: a, b"):
        size_chosen_by(job, module(a=False, b=False))
    with pytest.raises(tvms.ScriptError, match="did you mean `kernel`"):
        size_chosen_by(job, module(kernel=False), func="kernal")


@pytest.mark.parametrize("name", [path.stem for path in EXAMPLES])
def test_every_pass_keeps_the_examples_well_formed(name):
    script = example(name)
    assert tvms.verify(script) == []
    for func in functions_in(script, name).values():
        for step in pipeline(disjoint=True):
            func = step(func)
            assert tvms.verify(func) == [], step


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda loop: ir.sequence([loop, loop]), "`i` is defined twice"),
        (lambda loop: loop.body, "nothing gives `i` a value"),
        (lambda loop: ir.sequence([loop, loop.body]), "`i` is used outside its scope"),
        (lambda loop: loop.replace(body=loop.body.replace(indices=())), "given 0 indices"),
        (lambda loop: loop.replace(body=loop.body.replace(value=loop.var)), "int32 and float32"),
        (
            lambda loop: loop.replace(
                extent=ir.Binary("Add", loop.min, ops.const(1, ir.INT64), ir.INT32)
            ),
            "int32 and int64",
        ),
        (lambda loop: ir.Seq((loop,)), "two or more statements"),
        (lambda loop: ir.Jump("break"), "outside any loop"),
        (lambda loop: loop.replace(extent=4), "`For.extent` cannot be 4"),
        (lambda loop: loop.replace(kind="vectorize"), "`For.kind` cannot be 'vectorize'"),
        (lambda loop: loop.replace(body=loop.body.replace(indices=[loop.var])), "`Store.indices`"),
        (lambda loop: loop.replace(extent=ops.const(4.0)), "must be integers"),
        (lambda loop: ir.While(ops.const(1.0), loop), "must be a bool"),
        (lambda loop: ir.Evaluate(ir.Call("exp", (), ir.FLOAT32)), "takes 1 argument"),
        (lambda loop: ir.Evaluate(ir.IntImm(999, ir.dtype("int8"))), "int8"),
    ],
)
def test_the_verifier_finds_what_a_pass_broke(damage, message):
    func = read("for i in range(4):\n    B[i] = A[i]", PARAMS)
    (problem,) = tvms.verify(func.replace(body=damage(func.body)))
    assert message in problem.message
    assert problem.span is not None


def test_substitution_promotes_the_sides_of_a_choice():
    func = read(
        "B[T.Select(k > 1, k, 0)] = A[T.if_then_else(k > 1, 0, k)]", f"{PARAMS}, k: T.int32"
    )
    wide = ir.Var("n", ir.INT64)
    body = ir.substitute(func.body, {func.params[-1]: wide})
    assert tvms.verify(func.replace(params=(*func.params[:-1], wide), body=body)) == []
    assert body.value.indices[0].dtype is ir.INT64


def test_a_copy_with_fresh_symbols_is_well_formed():
    func = read("for i in range(4):\n    X = T.alloc_buffer((i + 1,))\n    X[i] = A[i]", PARAMS)
    twice = func.replace(body=ir.sequence([func.body, ir.with_fresh_symbols(func.body)]))
    assert tvms.verify(twice) == []
    tvms.assert_structural_equal(twice, tvms.parse(twice.script()))
