import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

SCRIPTS = Path(__file__).parents[2] / "pipeline"


def test_scripts_in_new_processes_equal_python_whatever_the_jobs(log_file, tmp_path, fitted):
    run, top = tmp_path / "run", tmp_path / "top.parquet"
    for script, *arguments in (
        ("ingest", log_file, "--out", run, "--window", "2d"),
        ("features", run, "--dimensions", 8, "--walks", 2, "--length", 10, "--jobs", 1),
        ("train", run, "--examples", 2000, "--epochs", 2, "--jobs", 1),
        ("evaluate", run, "--jobs", 3, "--out", tmp_path / "steps.parquet"),
        ("report", run),
        ("predict", run, "--top", 50, "--out", top, "--jobs", 1),
    ):
        subprocess.run([sys.executable, SCRIPTS / f"{script}.py", *map(str, arguments)], check=True)
    pd.testing.assert_frame_equal(pd.read_parquet(top), fitted.top_links(50), check_exact=True)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "steps.parquet"), fitted.evaluation_.per_step, check_exact=True
    )
    assert (run / "report.html").exists()


def test_early_and_stale_stages_name_the_command(cli, log_file, tmp_path, quick_options):
    run = tmp_path / "run"
    assert "spreadcast ingest" in cli("features", run, code=2).err
    cli("ingest", log_file, "--out", run)
    assert f"spreadcast features {run}" in cli("evaluate", run, code=2).err
    cli("run", log_file, "--out", run, *quick_options)
    changed = cli("features", run, "--alpha", "inf", "--json").json
    assert changed["embeddings_reused"] and changed["stale"] == ["train", "evaluate"]
    for stage in ("evaluate", "report", "predict"):
        assert f"out of date. Run: spreadcast train {run}" in cli(stage, run, code=2).err
    assert cli("features", run, "--alpha", 0.6, "--json").json["stale"] == []


def test_a_moved_run_without_its_cache_gives_the_same(cli, log_file, tmp_path, quick_options):
    cli("run", log_file, "--out", tmp_path / "a", *quick_options)
    before = cli("predict", tmp_path / "a", "--json").json
    scores = cli("evaluate", tmp_path / "a", "--json").json
    moved = shutil.move(tmp_path / "a", tmp_path / "b c")
    log_file.unlink()
    for pattern in ("features-*", "embeddings-*", "evaluate-*"):
        shutil.rmtree(next(moved.glob(pattern)))
    assert cli("predict", moved, "--json").json == before
    assert cli("evaluate", moved, "--json").json == scores
    assert {path.suffix for path in moved.rglob("*.*")} <= {
        "",
        ".json",
        ".parquet",
        ".safetensors",
        ".html",
        ".npy",
    }


def test_the_nightly_loop(cli, make_log, tmp_path, quick_options):
    log, run = make_log(), tmp_path / "run"
    log[:2500].to_csv(tmp_path / "old.csv", index=False)
    cli("run", tmp_path / "old.csv", "--out", run, *quick_options)
    before = cli("predict", run, "--json").json
    for added in (500, 0):
        said = cli("update", run, "-", "--json", input=log[2000:].to_csv(index=False)).json
        assert (said["added"], said["events"]) == (added, 3000)
    assert cli("predict", run, "--json").json != before
    assert "spreadcast features" in cli("train", run, code=2).err
    assert "--force" in cli("run", tmp_path / "old.csv", "--out", run, code=2).err
    retrained = cli("run", run, "--window", "3d", "--json").json
    assert retrained["per_step"][-1]["end"] > log.time.max()
    assert (retrained["events"], retrained["window"]) == (3000, 3 * 86400)


def test_out_never_destroys(cli, log_file, run_folder, tmp_path, make_log):
    content = log_file.read_bytes()
    for out in (log_file, tmp_path):
        assert "is not a run" in cli("ingest", log_file, "--out", out, "--force", code=2).err
    for out in (
        log_file,
        run_folder / "run.json",
        next(run_folder.glob("ingest-*/events.parquet")),
    ):
        assert (
            "is an input"
            in cli("predict", run_folder, "--pairs", log_file, "--out", out, code=2).err
        )
    assert log_file.read_bytes() == content
    make_log(seed=1).to_csv(log_file, index=False)
    assert "--force" in cli("ingest", log_file, "--out", run_folder, code=2).err
    cli("predict", run_folder)
    cli("ingest", log_file, "--out", run_folder, "--force")
    cli("predict", run_folder, code=2)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (None, [], "no such file"),
        (0, [], "empty"),
        (20, [], "too short"),
        (3000, ["--window", "soon"], "--window"),
        (3000, ["--alpha", "-1"], "--alpha"),
        (3000, ["--decay", "nan"], "--decay"),
        (3000, ["--model", "best"], "full"),
        (3000, ["--inputs", "luck"], "--inputs"),
        (3000, ["--timezone", "Mars"], "--timezone"),
        (3000, ["--device", "abacus", "--walks", "1"], "--device"),
    ],
)
def test_bad_input_gives_one_line_and_exit_2(cli, make_log, tmp_path, rows, options, cause):
    if rows is not None:
        make_log()[:rows].to_csv(tmp_path / "log.csv", index=False)
    said = cli("run", tmp_path / "log.csv", "--out", tmp_path / "run", *options, code=2)
    assert cause in said.err and said.err.count("\n") == 1 and not said.out


def test_a_damaged_or_later_run_is_named(cli, run_folder):
    next(run_folder.glob("train-*/final-0.safetensors")).write_bytes(b"cut")
    assert "damaged" in cli("predict", run_folder, code=2).err
    (run_folder / "run.json").write_text('{"spreadcast_run_format": 99}')
    assert "Upgrade" in cli("predict", run_folder, code=2).err


def test_a_mistyped_date_or_a_quiet_night_changes_no_forecast(cli, run_folder):
    before = cli("predict", run_folder, "--json").json
    said = cli("update", run_folder, "-", input="source,target,time\nu1,u2,2024-05-28 10:00\n")
    assert "far after the others" in said.err
    assert cli("update", run_folder, "-", "--json", input="source,target,time\n").json["added"] == 0
    after = cli("predict", run_folder, "--json").json
    assert after == before and after["end"] - after["start"] == 2 * 86400
