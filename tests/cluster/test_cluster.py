"""On a Dask cluster, every result equals the local one."""

import logging
import os
import socket
import threading
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import spreadcast
from spreadcast.core.errors import notices
from spreadcast.core.parallel import distribute
from spreadcast.pipeline.store.directory import RunDirectory

pytestmark = pytest.mark.xdist_group("cluster")


def tasks_done(dask):
    with Client(dask.address, set_as_default=False) as client:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def partitioned(log, folder):
    log.assign(part=np.arange(len(log)) % 5).to_parquet(folder, partition_cols="part")
    return folder


def test_a_whole_run_and_its_forecasts(dask, cli, make_log, quick_options, tmp_path):
    log = make_log(nodes=500, events=3000).assign(message_id=lambda log: log.index)
    log.loc[::500, "source"] = None
    events, answers = partitioned(log, tmp_path / "events"), []
    for run, where in ((tmp_path / "a", []), (tmp_path / "b", ["--cluster", dask.address])):
        scored = cli("run", events, "--out", run, *quick_options, "--json", *where).json
        cli("update", run, "-", input=make_log(seed=1, days=62)[-90:].to_csv(index=False))
        top = cli("predict", run, "--top", 10, "--per-node", "--json", *where).json
        answers.append(
            (scored | {"run": "", "report": ""}, top, RunDirectory(run).require("ingest")["sha256"])
        )
    assert answers[0] == answers[1] and answers[0][0]["dropped"] and tasks_done(dask) > 100


def test_the_driver_holds_no_copy_of_the_events(dask, cli, make_log, tmp_path):
    def peak(events):
        folder, run = (
            partitioned(make_log(events=events), tmp_path / f"{events}"),
            tmp_path / f"r{events}",
        )
        tracemalloc.start()
        cli("ingest", folder, "--out", run, "--cluster", dask.address)
        cli("features", run, "--walks", 1, "--cluster", dask.address)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2000)  # imports
    assert peak(600_000) - peak(3000) < 2 * 600_000  # an event takes 16 bytes


@pytest.mark.parametrize("times", [["01/02/2024", "13/02/2024"], ["2024-02-01", "soon"]])
def test_shards_that_cannot_be_read_alone(dask, cli, make_log, tmp_path, times):
    """One file settles the order of day and month for the other, or has a fault."""
    (tmp_path / "events").mkdir()
    for number, day in enumerate(times):
        log = make_log(events=200).assign(time=[f"{day} {n // 10}:{n % 10:02}" for n in range(200)])
        log.to_parquet(tmp_path / "events" / f"{number}.parquet")
    code, ingest = 2 * ("soon" in times), ["ingest", tmp_path / "events", "--out", tmp_path / "run"]
    remote, local = cli(*ingest, "--cluster", dask.address, code=code), cli(*ingest, code=code)
    assert (remote.out, remote.err) == (local.out, local.err)


def test_curves_simulations_and_seeds(dask, make_log, quick):
    curves = pd.concat(
        pd.DataFrame({"id": n, "time": range(20), "count": np.cumsum(n / (2 + np.arange(20)))})
        for n in (30, 50, 90)
    )
    contagion = spreadcast.Contagion(runs=400).fit(nx.karate_club_graph())
    jobs = [
        lambda: spreadcast.CurveFitter(model="power", horizon=3).fit(curves).curve_,
        lambda: contagion.simulate([0]).nodes,
        lambda: contagion.simulate([0]).rounds,
        lambda: contagion.intervene([0], budget=2).effects,
        lambda: spreadcast.benchmark(make_log(events=600), seeds=2, **quick),
    ]
    for job in jobs:
        before = tasks_done(dask)
        with spreadcast.Cluster(dask.address):
            remote = job()
        assert tasks_done(dask) > before
        pd.testing.assert_frame_equal(remote, job(), check_exact=True)


def test_a_sweep_with_a_worker_killed_midway(dask, cli, run_folder, make_log, quick):
    finished, left = threading.Event(), []

    def kill_after_the_first_fit():
        while not list(run_folder.glob("trials/*.json")) and not finished.wait(0.01):
            pass
        dask.workers[0].kill()
        dask.workers[0].wait()
        left.append(6 - len(list(run_folder.glob("trials/*.json"))))

    killer = threading.Thread(target=kill_after_the_first_fit)
    killer.start()
    try:
        with spreadcast.Cluster(dask.address):
            remote = spreadcast.sweep(run_folder, alpha=[0.6, 1, 2], seeds=2)
    finally:
        finished.set()
        killer.join()
    local = spreadcast.sweep(make_log(), **quick, alpha=[0.6, 1, 2], seeds=2, jobs=1)
    assert left[0] > 0
    pd.testing.assert_frame_equal(remote.trials, local.trials, check_exact=True)


def test_workers_notices_and_errors_reach_the_user(dask, caplog):
    def work(item):
        notices.warning(f"saw {item}")
        if item == 2:
            raise spreadcast.InputError("bad item")
        return os.getpid()

    with caplog.at_level(logging.WARNING), spreadcast.Cluster(dask.address):
        assert os.getpid() not in list(distribute(work, [0, 1]))
        with pytest.raises(spreadcast.InputError, match="bad item"):
            list(distribute(work, [2, 2]))
    assert [r.message for r in caplog.records if r.name == "spreadcast"] == ["saw 0", "saw 1"]


def test_a_task_that_times_out_fails_at_once(dask):
    def work(item):
        raise TimeoutError("the task's own")

    with spreadcast.Cluster(dask.address), pytest.raises(TimeoutError, match="task's own"):
        list(distribute(work, [0, 1]))


def test_an_unreachable_scheduler_leaves_the_run_intact(cli, run_folder):
    manifest = RunDirectory(run_folder).manifest
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        said = cli("train", run_folder, "--epochs", 1, "--cluster", address, code=2)
    assert "No Dask scheduler answers" in said.err and said.err.count("\n") == 1
    assert RunDirectory(run_folder).manifest == manifest


def test_a_scheduler_lost_midway(dask):
    """Last, since it ends the cluster."""
    with pytest.raises(ConnectionError, match="was lost"), spreadcast.Cluster(dask.address):
        dask.scheduler.kill()
        dask.scheduler.wait()
        list(distribute(abs, [1, 2]))
