"""From C to a loaded library, through a cache on disk."""

import ctypes
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tvmscript_lite.cache import cache_directory, trim
from tvmscript_lite.diagnostics import error
from tvmscript_lite.optimize import Vectors

_FLAGS = [
    *["-std=c11", "-fPIC", "-shared", "-pipe"],
    *["-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno", "-fno-trapping-math"],
]
# At -O2, gcc takes a third longer and keeps a tile's accumulators in memory, at half the speed.
_GCC_FLAGS = [
    *["-O1", "-ftree-vectorize", "-fvect-cost-model=dynamic", "-fpeel-loops", "-falign-loops"],
    *["-finline-small-functions", "-finline-limit=400", "-fexpensive-optimizations", "-fno-plt"],
    *["-fira-region=one", "-fno-asynchronous-unwind-tables", "-fno-use-linker-plugin"],
]
# Tuned for Zen, gcc loads a tile's operand again for each row, which takes a fifth longer.
_GCC_AMD_FLAGS = ["-mtune=skylake"]
_CLANG_FLAGS = ["-O2", "-fbracket-depth=8192"]
# Tried in turn: a compiler may lack OpenMP, or a way to ask about this processor.
_OPTIONAL_FLAGS = [
    [*native, *threads]
    for threads in (["-fopenmp"], [])
    for native in (["-march=native"], ["-mcpu=native"], [])
]
_CACHE_BYTES = 128 * 2**20
_DIGEST_SIZE = hashlib.sha256().digest_size
_HOW_TO_GET_ONE = {
    "Darwin": "run `xcode-select --install`",
    "Windows": "install MinGW-w64 or LLVM",
}

_working_flags: dict[tuple[str, ...], list[str]] = {}
_libraries: list[ctypes.CDLL] = []
_is_forked = False


def load(source: str) -> ctypes.CDLL:
    """The library that some C compiles to. The compiler is `$CC`, and `$TVMS_CFLAGS` come last."""
    compiler, extra = find_compiler(), _words("TVMS_CFLAGS")
    program = os.stat(compiler[0])
    identity = [source, compiler, program.st_size, program.st_mtime_ns, extra, _processor()]
    flags = [_FLAGS, _GCC_FLAGS, _GCC_AMD_FLAGS, _CLANG_FLAGS, _OPTIONAL_FLAGS]
    name = hashlib.sha256(ascii([identity, flags]).encode()).hexdigest()[:40] + ".so"
    folder = _kernel_folder()
    if folder and _is_intact(folder / name):
        with suppress(OSError):
            os.utime(folder / name)  # The entries that go first are those unused for longest.
        with suppress(OSError):
            return _open(folder / name)
    with tempfile.TemporaryDirectory(prefix="build-", dir=folder) as scratch:
        built = Path(scratch, name)
        _compile(source, compiler, extra, built)
        with built.open("r+b") as file:
            file.write(hashlib.sha256(file.read()).digest())
        library = _open(built)
        if folder:  # In one step, so that no other process sees half of it.
            with suppress(OSError):
                built.replace(folder / name)
            trim(folder, _CACHE_BYTES)
        return library


def find_compiler() -> list[str]:
    """The compiler's full path, and any words that follow it in `$CC`."""
    whole = os.environ.get("CC", "")
    stated = [whole] if shutil.which(whole) else _words("CC")  # A path may have spaces.
    for name, *rest in [stated] if stated else [["cc"], ["gcc"], ["clang"]]:
        if path := shutil.which(name):
            return [path, *rest]
    advice = _HOW_TO_GET_ONE.get(platform.system(), "install gcc or clang (`apt install gcc`)")
    missing = f"`{stated[0]}`, which $CC names, was not found" if stated else "none was found"
    hint = f"{advice}, or set CC to the one you have"
    raise error(f"running a kernel needs a C compiler, and {missing}", hint=hint, code="compiler")


def native_vectors() -> Vectors:
    """The vector registers of this processor, as far as tiles are sized differently for them."""
    return Vectors(64, 32) if "avx512vl" in _processor() else Vectors()


def _words(variable: str) -> list[str]:
    """An environment variable, split as a shell would. On Windows a backslash is no escape."""
    lexer = shlex.shlex(os.environ.get(variable, ""), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if platform.system() == "Windows":
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError as failure:
        raise error(f"cannot read ${variable}: {str(failure).lower()}", code="compiler") from None


def _compile(source: str, compiler: list[str], extra: list[str], output: Path) -> None:
    own = _CLANG_FLAGS if _is_clang(tuple(compiler)) else _GCC_FLAGS
    if own is _GCC_FLAGS and "AMD " in _processor() and "avx2" in _processor():
        own = [*own, *_GCC_AMD_FLAGS]
    if native_vectors().size == 64:  # Compilers would use half of each register.
        own = [*own, "-mprefer-vector-width=512"]
    known, complaints = _working_flags.get(tuple(compiler)), []
    # Linking is a third of a small kernel's build, unless a quicker linker is at hand.
    quick = [[*_OPTIONAL_FLAGS[0], "-fuse-ld=gold"]] if shutil.which("ld.gold") else []
    libraries = ["-lm"] if "<math.h>" in source else []
    for optional in quick + _OPTIONAL_FLAGS if known is None else [known]:
        command = [*compiler, *_FLAGS, *own, *optional, *extra, "-o", str(output)]
        done = subprocess.run(
            [*command, "-x", "c", "-", *libraries], input=source.encode(), capture_output=True
        )
        if done.returncode == 0 and output.exists():
            _working_flags[tuple(compiler)] = optional
            return
        complaints = done.stderr.decode(errors="replace").splitlines()[:12]
    message = "\n    ".join([f"{compiler[0]} could not compile the kernel:", *complaints])
    raise error(message, hint="`tvms codegen` shows the C", code="compiler")


@cache
def _is_clang(compiler: tuple[str, ...]) -> bool:
    return b"clang" in subprocess.run([*compiler, "--version"], capture_output=True).stdout


@cache
def _processor() -> str:
    """What `-march=native` depends on, since a cache may be shared between machines."""
    with suppress(OSError), open("/proc/cpuinfo") as file:
        first = file.read(16384).partition("\n\n")[0].splitlines()
        return "".join([x for x in first if x.startswith(("model", "flags", "Features", "CPU "))])
    return platform.machine() + platform.processor() + platform.node()


def _kernel_folder() -> Path | None:
    if root := cache_directory():
        with suppress(OSError):
            (folder := Path(root, "kernels")).mkdir(mode=0o700, exist_ok=True)
            return folder if os.access(folder, os.W_OK) else None
    return None


def _is_intact(path: Path) -> bool:
    """An entry ends in the digest of the rest. Loading a damaged library could crash."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-_DIGEST_SIZE]).digest() == content[-_DIGEST_SIZE:]


def _open(path: Path) -> ctypes.CDLL:
    _libraries.append(library := ctypes.CDLL(str(path)))
    if _is_forked:
        _use_one_thread()
    return library


def _after_fork() -> None:
    """OpenMP's threads do not survive a fork, and the child would wait for them forever."""
    global _is_forked
    _is_forked = _use_one_thread()


def _use_one_thread() -> bool:
    threaded = [each for each in _libraries if hasattr(each, "omp_set_num_threads")]
    for library in threaded:
        library.omp_set_num_threads(1)
    return bool(threaded)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
