import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from spreadcast import LinkPredictor, Run, brief

SCRIPTS = Path(__file__).parents[2] / "pipeline"


def test_scripts_in_new_processes_equal_python_whatever_the_jobs(cli, log_file, tmp_path, fitted):
    run, top = tmp_path / "run", tmp_path / "top.parquet"
    for script, *arguments in (
        ("ingest", log_file, "--out", run, "--window", "2d"),
        ("features", run, "--dimensions", 8, "--walks", 2, "--length", 10, "--jobs", 1),
        ("train", run, "--examples", 2000, "--epochs", 2, "--jobs", 1),
        ("evaluate", run, "--jobs", 3, "--out", tmp_path / "steps.parquet"),
        ("report", run),
    ):
        subprocess.run([sys.executable, SCRIPTS / f"{script}.py", *map(str, arguments)], check=True)
    cli("predict", run, "--top", 50, "--out", top, "--jobs", 1)
    written = pd.read_parquet(top).drop(columns=["start", "end"])
    pd.testing.assert_frame_equal(written, fitted.top_links(50), check_exact=True)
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
    assert "earlier model's forecast" in cli("predict", run).err
    for stage in ("evaluate", "report"):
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
        (3000, ["--window", "7"], "needs a unit"),
        (3000, ["--alpha", "-1"], "--alpha"),
        (3000, ["--decay", "nan"], "--decay"),
        (3000, ["--dimensions", "100000000"], "at most 4,096"),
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


def test_a_stray_date_is_the_users_to_decide_and_can_be_undone(cli, run_folder):
    before = cli("predict", run_folder, "--json").json
    late = "source,target,time\nu1,u2,2024-05-28 10:00\n"
    said = cli("update", run_folder, "-", input=late, code=2).err
    assert "line 2" in said and "--stray-dates" in said
    cli("update", run_folder, "-", "--stray-dates", "drop", input=late)
    assert cli("predict", run_folder, "--json").json == before

    cli("update", run_folder, "-", "--stray-dates", "keep", input=late)
    start = cli("predict", run_folder, "--json").json["start"]
    assert start == pd.Timestamp("2024-05-28 10:00:01").timestamp()
    assert cli("update", run_folder, "-", "--json", input="source,target,time\n").json["added"] == 0
    assert cli("update", run_folder, "--undo", "--json").json["events"] == 3000
    assert cli("predict", run_folder, "--json").json == before
    assert "no update to undo" in cli("update", run_folder, "--undo", code=2).err


def test_scores_after_an_update_cover_its_events(cli, run_folder, make_log):
    later = make_log(seed=1, events=500, days=10).assign(time=lambda log: log.time + 60 * 86400)
    before = cli("evaluate", run_folder, "--json").json["per_step"]
    cli("update", run_folder, "-", input=later.to_csv(index=False))
    cli("report", run_folder)
    assert "before the last 500 events" in (run_folder / "report.html").read_text("utf-8")
    after = cli("evaluate", run_folder, "--json").json["per_step"]
    assert before[-1]["end"] < later.time.min() and after[-1]["end"] > later.time.max()
    assert after[0] == before[0]


def test_a_second_ingest_takes_the_new_zone(cli, log_file, run_folder):
    cli("ingest", log_file, "--out", run_folder, "--window", "2d", "--timezone", "Asia/Tokyo")
    assert "Asia/Tokyo" in cli("predict", run_folder).out


@pytest.mark.parametrize("nodes", [["--node", "u9", "--node", "u2"], ["--node", "u9,u2"]])
def test_each_node_gets_its_list(cli, run_folder, fitted, nodes):
    links = cli("predict", run_folder, "--top", 2, *nodes, "--json").json["links"]
    alone = pd.concat([fitted.top_links(2, node=node) for node in ("u9", "u2")])
    assert [link["source"] for link in links] == ["u9", "u9", "u2", "u2"]
    assert [link["target"] for link in links] == alone.target.tolist()


def test_python_gives_what_the_commands_print(cli, make_cascades, tmp_path, quick):
    posts, run = make_cascades(count=60), Run(tmp_path / "run")
    run.run(posts, **quick)
    model = LinkPredictor.load(run.path)
    for result in (run.predict(top=3), model.result(top=3)):
        assert result.to_dict() == cli("predict", run.path, "--top", 3, "--json").json
        assert result.summary() == cli("predict", run.path, "--top", 3).out.rstrip("\n")
    assert model.report().answer.startswith(brief(run.path).report().answer)
    assert model.report().html() == (run.path / "report.html").read_text("utf-8")
    assert model.backtest().equals(model.evaluation_.top_links)
