"""The C under strict compilers and sanitizers, and the cache of what was compiled."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from kernels import EXAMPLES, example, script
from scripts import KERNELS
from test_run_statements import CASES, MODULE, X_OUT

import tvmscript_lite as tvms
from tvmscript_lite.arith.evaluate import evaluate
from tvmscript_lite.codegen import generate_c
from tvmscript_lite.codegen.names import identifier
from tvmscript_lite.codegen.types import parameter_type, storage_type
from tvmscript_lite.ir import Buffer
from tvmscript_lite.query.functions import size_variables
from tvmscript_lite.runtime import compiler

COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)]
AWKWARD = """
    unused: T.let = X[0]
    Unread = T.alloc_buffer((4,), "int32")
    Unread[0] = 1
    free = T.alloc_buffer((100000,), "int32")
    for NAN in T.parallel(8):
        int32_t = T.alloc_buffer((100000,), "int32")
        int32_t[X[NAN]] = X[NAN] - 2147483647 - 5 << 33 - NAN
        free[NAN] = int32_t[X[NAN]] // -1 + T.Cast("int32", T.float32(1e30) * T.float32(X[0]))
    for fault in range(8):
        if T.Cast("uint8", X[0]) >= T.uint8(0) and X[1] == X[1] or not X[2] < 0 == (X[3] > 0):
            Out[fault] = free[fault] * free[fault] & X[0] | X[1] + 1
        if fault == 6:
            return 0
    return 1
"""
LARGE = """
    for i, j in T.grid(43, 51):
        B[j, i] = T.log(A[i, j]) + T.tanh(A[i, j]) + T.pow(A[i, j], A[i, j]) + T.sin(A[i, j])
    for i in range(99):
        H[i] = H[i] * H[i] + H[i]
    for i, j in T.grid(51, 43):
        A[0, i] = T.max(A[0, i], B[i, j])
    for i, j, k in T.grid(43, 25, 3):
        B[i, j] += A[i, j * 2 + k] * T.Cast("float32", H[k])
"""
SIZE = 12


@pytest.fixture(scope="module")
def whole_program():
    """Many kernels, and a `main` that calls each on arrays of just the right size."""
    scripts = [example(name) for name in KERNELS]
    scripts += [script(X_OUT, body) for body in [AWKWARD, *[body for body, _ in CASES.values()]]]
    large = 'A: T.Buffer((43, 51)), B: T.Buffer((51, 43)), H: T.Buffer((99,), "float16")'
    scripts += [
        tvms.parse(MODULE),
        script(large, '    T.func_attr({"tirx.noalias": True})' + LARGE),
    ]
    sources, main = [], ["#include <stdlib.h>", "int main(void) {", "tvms_fault fault;"]
    seen = set()
    for number, each in enumerate(scripts):
        program = generate_c(each, prefix=f"k{number}_")
        parts = [part for part in program.source.split("\n\n") if part not in seen]
        seen.update(parts)
        sources += [*parts, program.header]
        func, args, frees = program.function, [], []
        symbols = [*func.params, *size_variables(func)]
        for i, param in enumerate(symbols):
            if type(param) is not Buffer:
                args.append(f"({parameter_type(param.dtype)}){SIZE}")
                continue
            count = " * ".join(str(evaluate(n, dict.fromkeys(symbols, SIZE))) for n in param.shape)
            name, ctype = f"a{number}_{i}", storage_type(param.dtype)
            main.append(f"{ctype} *{name} = calloc({count}, sizeof({ctype}));")
            main.append(f"for (int i = 0; i < {count}; i++) {name}[i] = ({ctype})((i + 1) % 4);")
            args.append(name)
            frees.append(f"free({name});")
        args += ["&(int32_t){0}"] * bool(program.returns)
        main += [f"{program.symbol}({', '.join(args)}, &fault);", *frees]
    return "\n".join([*sources, *main, "return 0; }\n"])


def compile_c(name, source, *flags):
    command = [name, "-std=c11", *flags, "-x", "c", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def skip_unless_it_works(name, *flags):
    if compile_c(name, "int main(void) { return 0; }", *flags).returncode:
        pytest.skip(f"{name} lacks the libraries for {flags}")


@pytest.mark.parametrize("openmp", [[], ["-fopenmp"]])
@pytest.mark.parametrize("name", COMPILERS)
def test_no_warnings(name, openmp, whole_program, tmp_path):
    flags = ["-O2", "-Wall", "-Wextra", "-pedantic", "-c", "-o", tmp_path / "all.o", *openmp]
    flags += ["-march=native"] if openmp and platform.machine() == "x86_64" else []
    skip_unless_it_works(name, *flags)
    assert compile_c(name, whole_program, *flags).stderr == ""


@pytest.mark.parametrize("name", COMPILERS)
def test_clean_under_sanitizers(name, whole_program, tmp_path):
    checks = "-fsanitize=address,undefined,float-cast-overflow"
    flags = [
        checks,
        "-fno-sanitize-recover=all",
        "-o",
        tmp_path / "all",
        "-Wl,--no-as-needed",
        "-lm",
    ]
    skip_unless_it_works(name, *flags)
    assert compile_c(name, whole_program, *flags).stderr == ""
    done = subprocess.run([tmp_path / "all"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("A", "A"),
        ("int", "int_"),
        ("expf", "expf_"),
        ("\u03b1", "alpha"),
        ("a; */ b", "a_b"),
        ("", "v"),
        ("__x", "x"),
        ("M_PI", "v_M_PI_"),
        ("1", "v_1_"),
    ],
)
def test_names_stay_names(name, expected):
    assert identifier(name) == expected


SOURCE = "int answer(void) { return 42; }"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TVMS_CACHE_DIR", str(tmp_path))
    return tmp_path / "kernels"


def test_a_second_build_comes_from_the_cache(cache, monkeypatch):
    compiler.load(SOURCE)
    monkeypatch.setattr(compiler, "_compile", lambda *args: pytest.fail("compiled again"))
    assert compiler.load(SOURCE).answer() == 42


def test_flags_are_part_of_the_key(cache, monkeypatch):
    for value in 1, 2:
        monkeypatch.setenv("TVMS_CFLAGS", f"-DVALUE={value}")
        assert compiler.load("int answer(void) { return VALUE; }").answer() == value


def test_a_damaged_entry_is_rebuilt(cache):
    compiler.load(SOURCE)
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.unlink()
    entry.write_bytes(whole[:5000])
    assert compiler.load(SOURCE).answer() == 42
    assert ctypes.CDLL(str(entry)).answer() == 42


def test_builds_at_the_same_time_leave_one_entry(cache):
    with ThreadPoolExecutor(4) as pool:
        assert [each.answer() for each in pool.map(compiler.load, [SOURCE] * 4)] == [42] * 4
    assert len([*cache.iterdir()]) == 1


def test_a_missing_compiler_is_explained(cache, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(tvms.ScriptError, match=r"(?s)needs a C compiler.*hint: .*set CC"):
        compiler.load(SOURCE)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_parallel_kernel_still_runs_after_a_fork():
    program = f"""
import os, signal, numpy, tvmscript_lite as tvms
axpy = tvms.build(tvms.load({str(EXAMPLES / "lowered_axpy.py")!r})["axpy"])
x, y = numpy.ones((2, 64), "float32")
axpy(x, y, 1, 64)
if os.fork() == 0:
    signal.alarm(20)
    axpy(x, y, 1, 64)
    os._exit(int(y[63]))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stdout == b"3\n"


def test_a_thread_that_outlives_the_main_one_can_build():
    program = f"""
import threading, numpy, tvmscript_lite as tvms
func = tvms.load({str(EXAMPLES / "lowered_axpy.py")!r})["axpy"]
def later():
    threading.main_thread().join()
    x, y = numpy.ones((2, 64), "float32")
    tvms.build(func)(x, y, 1, 64)
    print(y[63])
threading.Thread(target=later).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2.0\n", "")


@pytest.mark.parametrize(
    ("system", "stated", "words"),
    [
        ("Windows", r"C:\mingw\bin\gcc.exe -IC:\inc", [r"C:\mingw\bin\gcc.exe", r"-IC:\inc"]),
        ("Windows", r'"C:\My Tools\cc.exe" -m64', [r"C:\My Tools\cc.exe", "-m64"]),
        ("Windows", r"C:\My Tools\cc.exe", [r"C:\My Tools\cc.exe"]),
        ("Windows", r"C:\O'Neil\cc.exe -m64", [r"C:\O'Neil\cc.exe", "-m64"]),
        ("Linux", r"/my\ tools/cc '-DA=1 #'", ["/my tools/cc", "-DA=1 #"]),
    ],
)
def test_cc_is_split_as_the_system_would(system, stated, words, monkeypatch):
    monkeypatch.setattr(compiler.platform, "system", lambda: system)
    monkeypatch.setattr(shutil, "which", lambda name: name if name == words[0] else None)
    monkeypatch.setenv("CC", stated)
    assert compiler.find_compiler() == words


def test_an_open_quote_in_cc_is_an_error(monkeypatch):
    monkeypatch.setenv("CC", '"gcc')
    with pytest.raises(tvms.ScriptError, match=r"cannot read \$CC: no closing quotation"):
        compiler.find_compiler()
