"""Whenever a stage is cut short, the run keeps its last good state."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from spreadcast import LinkPredictor
from spreadcast.pipeline.run_directory import Run

# Dies without any clean-up once a stage's first file is written, and before it is recorded.
KILLED = "import os; os.fsync = lambda _: os._exit(137); from spreadcast.cli import main; main()"


@pytest.fixture
def stages(run_folder, log_file, make_log, tmp_path):
    make_log(seed=1).to_csv(tmp_path / "more.csv", index=False)
    return {
        "ingest": ["ingest", log_file, "--out", run_folder, "--window", "3d"],
        "features": ["features", run_folder, "--alpha", "2"],
        "train": ["train", run_folder, "--epochs", "1"],
        "evaluate": ["evaluate", run_folder],
        "report": ["report", run_folder],
        "update": ["update", run_folder, tmp_path / "more.csv"],
    }


def folders_are_those_in_use(path):
    in_use = {record["folder"] for record in Run(path).manifest["stages"].values()}
    return {entry.name for entry in path.iterdir()} - {"run.json", ".lock", "report.html"} == in_use


@pytest.mark.parametrize("stage", ["ingest", "features", "train", "evaluate", "report", "update"])
def test_a_killed_stage_loses_nothing_and_can_be_run_again(cli, run_folder, fitted, stages, stage):
    if stage == "evaluate":
        shutil.rmtree(Run(run_folder).folder(stage))
    done = subprocess.run([sys.executable, "-c", KILLED, *map(str, stages[stage])])
    assert done.returncode == 137 and not folders_are_those_in_use(run_folder)
    assert LinkPredictor.load(run_folder).top_links().equals(fitted.top_links())
    cli(*stages[stage])
    assert folders_are_those_in_use(run_folder)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("after", range(4))
def test_a_full_disk_or_ctrl_c_at_any_write(cli, run_folder, stages, monkeypatch, failure, after):
    manifest, writes = Run(run_folder).manifest, iter(range(after))

    def fsync(_):
        if next(writes, None) is None:
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)
    cli(*stages["update"], code=1 if isinstance(failure, OSError) else 130)
    assert Run(run_folder).manifest == manifest and folders_are_those_in_use(run_folder)


def test_simultaneous_updates_all_arrive(run_folder, make_log, tmp_path):
    writers = []
    for seed in (1, 2, 3):
        make_log(seed=seed).to_csv(tmp_path / f"{seed}.csv", index=False)
        writers.append(
            subprocess.Popen(
                [sys.executable, "-m", "spreadcast", "update", run_folder, tmp_path / f"{seed}.csv"]
            )
        )
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(LinkPredictor.load(run_folder).graph_) == 4 * 3000
