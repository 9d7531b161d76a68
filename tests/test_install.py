"""The built wheel works outside the checkout, beside a user's own features.py."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs(tmp_path, log_file, quick_options):
    source, site = tmp_path / "source", tmp_path / "site"
    skipped = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=skipped)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    wheel = next(source.glob("dist/*.whl"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel], check=True
    )
    (tmp_path / "features.py").write_text("raise SystemExit('shadowed')")

    def output(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    scripts = os.pathsep.join(str(site / name) for name in ("bin", "Scripts"))
    where = "import spreadcast.models.links.sage as module; print(module.__file__)"
    assert output(sys.executable, "-c", where).startswith(str(site))
    assert "the AUC is" in output(
        shutil.which("spreadcast", path=scripts), "run", log_file, *quick_options
    )
    assert "3,000 events" in output(
        sys.executable, "-m", "spreadcast", "ingest", log_file, "--window", "2d"
    )
    assert (tmp_path / "log" / "report.html").exists()
