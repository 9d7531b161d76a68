import subprocess
import sys

import pytest

from spreadcast.cli import app


def test_help_loads_no_heavy_library():
    heavy = "{'numpy', 'pandas', 'torch', 'numba', 'pyarrow'}"
    code = f"import sys, spreadcast.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", [command.name for command in app.registered_commands])
def test_every_help_has_an_example(cli, name):
    assert f"Example: spreadcast {name} " in cli(name, "--help").out
