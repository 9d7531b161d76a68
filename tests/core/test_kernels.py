import os
import subprocess
import sys

HELPER = """
from spreadcast.core.kernels import kernel

SCALE = {scale}

@kernel(inline="always")
def shifted(x):
    return x + {shift}
"""
MAIN = """
from helper import SCALE, shifted
from spreadcast.core.kernels import kernel

@kernel
def answer(x):
    return SCALE * shifted(x)

print(answer(1), len(answer.stats.cache_hits))
"""


def answer(folder, scale, shift, **environment):
    (folder / "helper.py").write_text(HELPER.format(scale=scale, shift=shift))
    command = [sys.executable, "-B", folder / "main.py"]
    return subprocess.check_output(command, text=True, env=os.environ | environment).split()


def test_an_edit_in_another_file_compiles_again(tmp_path):
    (tmp_path / "main.py").write_text(MAIN)
    assert answer(tmp_path, scale=2, shift=1) == ["4", "0"]
    assert answer(tmp_path, scale=2, shift=1) == ["4", "1"]
    assert answer(tmp_path, scale=2, shift=2) == ["6", "0"]


def test_nowhere_to_write(tmp_path):
    """A file stands where each of Numba's folders would be, which stops even root."""
    (tmp_path / "main.py").write_text(MAIN)
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert answer(tmp_path, scale=2, shift=1, **places) == ["4", "0"]
