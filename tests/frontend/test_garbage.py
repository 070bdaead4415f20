"""What is read is freed at once. Left to the garbage collector, it cost a fifth of a check."""

import gc

from random_edits import PROGRAM

from tvmscript_lite import check_source, ir
from tvmscript_lite.syntax import tree


def test_no_cycle_holds_the_body_of_a_function():
    def bodies():
        return sum(type(each) in (ir.For, tree.For) for each in gc.get_objects())

    text = PROGRAM.replace("clear(Z, j)", "Z[j] = unknown(j)")
    check_source(text)
    gc.collect()
    gc.disable()
    try:
        before = bodies()
        assert check_source(text)
        assert bodies() == before
    finally:
        gc.enable()
