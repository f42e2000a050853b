import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from deconarena.formats.compiled import kernel

@kernel()
def total(count):
    numbers = np.empty(count)
    numbers[:] = 2
    return numbers.cumsum()

print(total(5)[-1], "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_compilers_library(tmp_path):
    (script := tmp_path / "program.py").write_text(PROGRAM)
    runs = [subprocess.check_output([sys.executable, script], text=True) for _ in range(2)]
    assert runs == ["10.0 True\n", "10.0 False\n"]
