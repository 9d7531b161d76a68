"""Whenever a stage is cut short, the run keeps its last good state."""

import errno
import os
import shutil
import stat
import subprocess
import sys

import pytest

from spreadcast import LinkPredictor
from spreadcast.pipeline.store import memory
from spreadcast.pipeline.store.directory import RunDirectory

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
        "run": ["run", run_folder, "--alpha", "2"],
        "update": ["update", run_folder, tmp_path / "more.csv"],
    }


def folders_are_those_in_use(path):
    in_use = {record["folder"] for record in RunDirectory(path).manifest.records}
    return {entry.name for entry in path.iterdir()} - {"run.json", ".lock", "report.html"} == in_use


@pytest.mark.parametrize(
    "stage", ["ingest", "features", "train", "evaluate", "report", "update", "run"]
)
def test_a_killed_stage_loses_nothing_and_can_be_run_again(cli, run_folder, fitted, stages, stage):
    if stage == "evaluate":
        shutil.rmtree(next(run_folder.glob("evaluate-*")))
    done = subprocess.run([sys.executable, "-c", KILLED, *map(str, stages[stage])])
    assert done.returncode == 137 and not folders_are_those_in_use(run_folder)
    assert LinkPredictor.load(run_folder).top_links().equals(fitted.top_links())
    cli(*stages[stage])
    assert folders_are_those_in_use(run_folder)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("after", range(4))
def test_a_full_disk_or_ctrl_c_at_any_write(cli, run_folder, stages, monkeypatch, failure, after):
    manifest, writes = RunDirectory(run_folder).manifest, iter(range(after))

    def fsync(_):
        if next(writes, None) is None:
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)
    cli(*stages["update"], code=1 if isinstance(failure, OSError) else 130)
    assert RunDirectory(run_folder).manifest == manifest and folders_are_those_in_use(run_folder)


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


@pytest.mark.parametrize("how", ["run", "replace", "stages"])
def test_the_last_model_answers_until_a_new_one_is_whole(
    cli, run_folder, stages, quick_options, monkeypatch, how
):
    cli(*stages["update"])
    before = cli("predict", run_folder, "--json").json

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr("spreadcast.models.links.graphsage.GraphSage.save", interrupt)
        if how == "run":
            cli("run", run_folder, "--window", "3d", code=130)
        elif how == "replace":
            cli(
                "run", stages["update"][2], "--out", run_folder, "--force", *quick_options, code=130
            )
        else:
            cli("ingest", stages["update"][2], "--out", run_folder, code=2)
            cli("features", run_folder, "--alpha", 2)
            cli("train", run_folder, code=130)
    assert cli("predict", run_folder, "--json").json == before
    assert len(LinkPredictor.load(run_folder).graph_) == 6000
    cli("run", run_folder)
    assert cli("predict", run_folder, "--json").json != before
    assert folders_are_those_in_use(run_folder)


@pytest.mark.parametrize(
    "pattern",
    [
        "run.json",
        "ingest-*/events.parquet",
        "update-*/log.json",
        "train-*/final-1.safetensors",
        "evaluate-*/overall.parquet",
    ],
)
def test_one_changed_digit_is_noticed_and_the_advice_works(
    cli, run_folder, log_file, stages, quick_options, pattern
):
    cli(*stages["update"])
    file = next(run_folder.glob(pattern))
    content = file.read_bytes()
    at = content.index(b"1", content.index(b"schedule") if pattern == "run.json" else 99)
    file.write_bytes(content[:at] + b"2" + content[at + 1 :])
    said = cli("report", run_folder, code=2).err
    assert "damaged" in said
    advice = said.rpartition("spreadcast ")[2].partition("`")[0].replace("EVENTS", str(log_file))
    cli(*advice.split(), *(quick_options if advice.startswith("run") else ()))
    cli("report", run_folder)


def test_files_follow_the_umask_and_no_device_is_kept(fitted, tmp_path):
    before = os.umask(0o027)
    try:
        fitted.save(tmp_path / "run")
    finally:
        os.umask(before)
    files = [path for path in (tmp_path / "run").rglob("[!.]*") if path.is_file()]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o640}
    assert "device" not in (tmp_path / "run" / "run.json").read_text()


def test_other_code_computes_every_stage_again(cli, run_folder, monkeypatch):
    def folders():
        cli("run", run_folder)
        stages = RunDirectory(run_folder).manifest.stages
        return {name: record["folder"] for name, record in stages.items()}

    before = folders()
    assert folders() == before
    monkeypatch.setattr(memory, "source_digest", lambda: "edited")
    kept = {name for name, folder in folders().items() if folder == before[name]}
    assert kept == {"ingest"}
