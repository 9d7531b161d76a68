"""Whenever a stage is cut short, the run keeps its last good state."""

import errno
import os
import shutil
import stat
import subprocess
import sys

import pandas as pd
import pytest

from spreadcast import InputError, LinkPredictor, Run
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
    after = cli("predict", run_folder, "--json").json
    pd.testing.assert_frame_equal(*(pd.DataFrame(said["links"]) for said in (before, after)))
    assert len(LinkPredictor.load(run_folder).graph_) == 6000
    cli("run", run_folder)
    assert cli("predict", run_folder, "--json").json != before
    assert folders_are_those_in_use(run_folder)


@pytest.mark.parametrize(
    "pattern",
    [
        "run.json",
        "ingest-*/events.parquet",
        "tail-*/log.json",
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


@pytest.fixture
def later(make_log):
    """Two files of as many events, which follow the run's."""
    logs = (make_log(seed=seed, events=300, days=6) for seed in (1, 2))
    return [log.assign(time=log.time + 60 * 86400) for log in logs]


def test_undo_never_gives_up_whole_events_for_damaged_ones(run_folder, later):
    run = Run(run_folder)
    run.update(later[0])
    (first,) = run_folder.glob("tail-*")
    run.update(later[1])
    shutil.rmtree(first)
    with pytest.raises(InputError, match="cannot be undone"):
        run.undo_update()
    assert len(LinkPredictor.load(run_folder).graph_) == 3600

    shutil.rmtree(next(run_folder.glob("tail-*")))
    with pytest.raises(InputError, match="--undo"):
        LinkPredictor.load(run_folder)
    assert run.undo_update().events == 3000


def test_lost_events_are_read_again_for_the_same_model(cli, run_folder, log_file):
    before = cli("predict", run_folder, "--json").json
    shutil.rmtree(next(run_folder.glob("ingest-*")))
    cli("ingest", log_file, "--out", run_folder, "--force", "--window", "2d")
    assert cli("predict", run_folder, "--json").json == before


def test_undo_takes_back_the_scores_on_the_update(run_folder, later):
    before = LinkPredictor.load(run_folder).evaluation_.overall
    run = Run(run_folder)
    run.update(later[0])
    run.evaluate()
    run.undo_update()
    run.update(later[1])
    model = LinkPredictor.load(run_folder)
    assert model.evaluation_.overall.equals(before)
    assert "before the last 300 events" in model.report().trust


def test_an_undo_in_python_is_saved(run_folder, later):
    Run(run_folder).update(later[0])
    model = LinkPredictor.load(run_folder).undo_update()
    model.save(run_folder)
    assert len(LinkPredictor.load(run_folder).graph_) == 3000


def test_saving_never_replaces_a_later_model_unasked(run_folder):
    earlier = LinkPredictor.load(run_folder)
    Run(run_folder).train(epochs=1)
    with pytest.raises(InputError, match="trained again"):
        earlier.save(run_folder)
    assert LinkPredictor.load(run_folder).epochs == 1
    earlier.save(run_folder, force=True)
    assert LinkPredictor.load(run_folder).epochs == earlier.epochs != 1


def test_a_damaged_cache_changes_nothing(run_folder, fitted, caplog):
    next(run_folder.glob("features-*/entropy.parquet")).write_text("")
    model = LinkPredictor.load(run_folder)
    assert model.entropy_.equals(fitted.entropy_) and model.top_links().equals(fitted.top_links())
    assert not caplog.text


def test_a_stage_refuses_the_settings_of_another(run_folder):
    with pytest.raises(InputError, match="window"):
        Run(run_folder).train(window="7d")
    with pytest.raises(InputError, match="epochs"):
        Run(run_folder).features(epochs=7)
