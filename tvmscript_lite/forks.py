"""Runs work in forked copies of this process, which inherit its data and so need not be sent it."""

import io
import multiprocessing
import pickle
import signal
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from tvmscript_lite import reads

_S = TypeVar("_S")
_R = TypeVar("_R")


def results_of(
    work: Callable[[_S], _R], shares: Sequence[_S], common: Sequence[object]
) -> list[_R]:
    """The results for the shares that succeed. This process does the first, and children the rest.

    The caller must redo what failed, and so meets the errors and warnings itself. Where a
    result refers to one of the `common` objects, that is not copied. There must be no threads.
    """
    children: list[tuple[Any, Connection]] = []
    try:
        with suppress(ValueError, OSError):  # The system has no `fork`, or no room for a process.
            context = multiprocessing.get_context("fork")
            for share in shares[1:]:
                receiver, sender = context.Pipe(duplex=False)
                with sender:
                    child = context.Process(target=_send, args=(work, share, common, sender))
                    child.start()
                children.append((child, receiver))
        results = [work(shares[0])]
        for _, receiver in children:
            with suppress(EOFError, OSError):
                results.append(_received(receiver.recv_bytes(), common))
        return results
    finally:
        for child, receiver in children:
            receiver.close()
            child.kill()
            child.join()


def _send(
    work: Callable[[_S], object], share: _S, common: Sequence[object], sender: Connection
) -> None:
    numbers = {id(each): number for number, each in enumerate(common)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            return numbers.get(id(value))

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("error")
    with suppress(Exception), reads.recording() as seen:
        Pickler(stream := io.BytesIO()).dump((work(share), seen))
        sender.send_bytes(stream.getvalue())


def _received(content: bytes, common: Sequence[object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return common[number]

    result, seen = Unpickler(io.BytesIO(content)).load()
    reads.include(seen)
    return result
