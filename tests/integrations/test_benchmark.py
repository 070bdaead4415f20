"""The benchmark still runs. Its figures are not judged."""

import re
import subprocess
import sys

from scripts import ROOT


def test_every_row_gives_a_time():
    options = ["--alone", "--kernels", "3", "--rounds", "1"]
    command = [sys.executable, ROOT / "benchmarks" / "compare.py", *options]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"(?m)^(\w+) +\d+\.\d+ ms", out)
    assert rows == ["parse", "print", "equal", "fmt", "start"]
