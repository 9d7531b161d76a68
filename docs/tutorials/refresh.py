"""Run the tutorials, and write what they print into their pages.

    python docs/tutorials/refresh.py [PAGE ...]

Each `sh` or `python` block is run in a temporary folder. A `text` block right after it is replaced
by its output. As in a notebook, a Python block that ends in an expression shows its value.
Long sentences are wrapped, and nothing else is changed.
"""

import ast
import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from typer.testing import CliRunner

from spreadcast.cli import app

FOLDER = Path(__file__).resolve().parent
PAGES = sorted(FOLDER.glob("*.md"))
STEP = re.compile(
    r"(?P<step>```(?P<language>sh|python)\n(?P<code>.*?)```\n)(?P<output>\n```text\n.*?```\n)?",
    re.DOTALL,
)
PRINTED_ADDRESS = "localhost:8000"
WIDTH = 88
TABLE_STYLE = ("display.width", 120, "display.max_columns", 20, "display.precision", 3)


def wrapped(line: str) -> str:
    line = line.rstrip()
    is_in_table = "  " in line or line.startswith(" ")
    if is_in_table:
        return line
    return textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False)


class Reader:
    """Types a tutorial's steps. `options` are added to the commands that they name."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = options
        self.names: dict[str, Any] = {"__name__": "tutorial"}
        self.server: subprocess.Popen[str] | None = None
        self.address: str | None = None

    def with_output(self, step: re.Match[str]) -> str:
        if step["language"] == "python":
            printed = self.python(step["code"])
        else:
            lines = step["code"].replace("\\\n", "").splitlines()
            printed = "".join(self.shell(shlex.split(line, comments=True)) for line in lines)
        if not step["output"]:
            return step["step"]
        if not printed.strip():
            raise RuntimeError(f"This step printed nothing:\n{step['code']}")
        shown = "\n".join(map(wrapped, printed.strip("\n").splitlines()))
        return f"{step['step']}\n```text\n{shown}\n```\n"

    def python(self, code: str) -> str:
        *statements, last = ast.parse(code).body
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), pd.option_context(*TABLE_STYLE):
            exec(compile(ast.Module(statements, []), "tutorial", "exec"), self.names)
            exec(compile(ast.Interactive([last]), "tutorial", "single"), self.names)
        return printed.getvalue()

    def shell(self, words: list[str]) -> str:
        match words:
            case ["spreadcast", "serve", run, "&"]:
                self.start_server(run)
                return ""
            case ["kill", "%1"]:
                self.stop_server()
                return ""
            case ["spreadcast", command, *rest]:
                added = self.options.get(command, "").split()
                result = CliRunner().invoke(app, [command, *rest, *added], catch_exceptions=False)
                if result.exit_code:
                    raise RuntimeError(f"{shlex.join(words)} failed:\n{result.output}")
                return result.output
            case ["curl", *rest] if self.address:
                rest = [word.replace(PRINTED_ADDRESS, self.address) for word in rest]
                quietly = ["curl", "--silent", "--show-error", "--fail", "--noproxy", "*"]
                return subprocess.check_output([*quietly, *rest], text=True) + "\n"
            case ["python", script]:
                shutil.copy(FOLDER / script, ".")
                return subprocess.check_output([sys.executable, script], text=True)
        raise ValueError(f"A tutorial cannot run {shlex.join(words)}.")

    def start_server(self, run: str) -> None:
        """On a free port, since another program may have the one that the page names."""
        command = [sys.executable, "-m", "spreadcast", "serve", run, "--port", "0"]
        self.server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        said = ""
        for line in self.server.stderr:
            said += line
            if address := re.search(r"127\.0\.0\.1:\d+", line):
                self.address = address[0]
                return
        raise RuntimeError(f"The server did not start:\n{said}")

    def stop_server(self) -> None:
        if self.server:
            self.server.terminate()
            self.server.communicate()
        self.server = self.address = None


def refreshed(page: Path, options: Mapping[str, str] | None = None) -> str:
    """Give the page's text, with the output that its steps have now."""
    text, reader = page.read_text("utf-8"), Reader(options or {})
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            return STEP.sub(reader.with_output, text)
        finally:
            reader.stop_server()


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or PAGES):
        page.write_text(refreshed(page), "utf-8")
        print(f"Refreshed {page}.")
