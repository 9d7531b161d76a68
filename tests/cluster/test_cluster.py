"""On a Dask cluster, every result equals the local one."""

import contextvars
import logging
import os
import shutil
import socket
import tempfile
import threading
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import spreadcast
from spreadcast.core import sharding
from spreadcast.core.errors import notices
from spreadcast.core.parallel import cluster_in_use, distribute
from spreadcast.features.links.indexes import Indexer
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.models.links.fitted import indexes_for
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline import event_log
from spreadcast.pipeline.event_log import EventLog
from spreadcast.pipeline.store import events as stored_events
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
    make_log(seed=1, days=62)[-90:].to_csv(later := tmp_path / "later.csv", index=False)
    for run, where in ((tmp_path / "a", []), (tmp_path / "b", ["--cluster", dask.address])):
        scored = cli("run", events, "--out", run, *quick_options, "--json", *where).json
        cli("update", run, later, *where)
        top = cli("predict", run, "--top", 10, "--per-node", "--json", *where).json
        answers.append(
            (scored | {"run": "", "report": ""}, top, RunDirectory(run).require("ingest")["sha256"])
        )
    assert answers[0] == answers[1] and answers[0][0]["dropped"] and tasks_done(dask) > 100


@pytest.mark.parametrize("kind", ["--directed", "--undirected", "--bipartite"])
def test_every_array_of_a_sharded_index_equals_the_local_one(
    dask, cli, make_log, tmp_path, monkeypatch, kind
):
    monkeypatch.setattr(sharding, "SHARD_EVENTS", 500)
    monkeypatch.setattr(stored_events, "INDEXED_EVENTS", 100)
    log = make_log(nodes=300).assign(time=lambda log: log.time // 7200 * 7200)
    log = log.assign(type=np.where(log.index % 3, "buy", "view"), stars=log.index % 5)
    events = partitioned(log, tmp_path / "events")
    for name, where in (("local", nullcontext()), ("remote", spreadcast.Cluster(dask.address))):
        with where:
            cli("ingest", events, "--out", tmp_path / name, kind, "--value", "stars")
            index_of(tmp_path / name)
    compared = 0
    for file in tmp_path.glob("remote/ingest-*/index-*/*/*.npy"):
        (local,) = tmp_path.glob(f"local/ingest-*/index-*/{file.parent.name}/{file.name}")
        np.testing.assert_array_equal(np.load(file), np.load(local), str(file), strict=True)
        compared += 1
    assert compared > 70
    local, remote = (
        RunDirectory(tmp_path / name).require("ingest") for name in ("local", "remote")
    )
    assert local["sha256"] == remote["sha256"]


def index_of(path, link_type="buy"):
    with RunDirectory.edit(path) as run:
        log = EventLog(run)
        indexer = Indexer(log.events, run.array_cache(log.events_record))
        settings = LinkSettings(link_type=link_type)
        indexes_for(indexer, log.schedule, settings, Checkpoints(np.zeros(0), []))


class Measured:
    """Stands in for a cluster, and notes the most memory that any one task takes."""

    def __init__(self, threads):
        self.threads, self.peak = lambda: threads, 0

    def map(self, work, items):
        for item in items:
            tracemalloc.start()
            result = contextvars.Context().run(work, item)
            self.peak = max(self.peak, tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            yield result


def test_the_largest_task_shrinks_with_the_shards(make_log, tmp_path, monkeypatch):
    monkeypatch.setattr(sharding, "_SCANNED_ROWS", 5000)
    monkeypatch.setattr(stored_events, "_ROW_GROUP", 5000)

    def peak(events, shards):
        log = make_log(nodes=2000, events=events)
        folder, run = (Path(tempfile.mkdtemp(dir=tmp_path)) / name for name in ("events", "run"))
        log.assign(part=log.index % shards).to_parquet(folder, partition_cols="part")
        token = cluster_in_use.set(cluster := Measured(shards))
        spreadcast.Run(run).ingest(str(folder))
        index_of(run, None)
        cluster_in_use.reset(token)
        return cluster.peak

    peak(2000, 2)  # imports and compiles
    # The interpreter's own tables grow now and then, which can only add to a peak.
    assert min(peak(400_000, 16), peak(400_000, 16)) < peak(400_000, 2) / 4


def test_a_long_tail_is_merged_and_ranked(dask, cli, run_folder, make_log, tmp_path, monkeypatch):
    monkeypatch.setattr(event_log, "_SHORT_TAIL", 0)
    log = make_log(seed=1, days=70)[-500:]
    answers = []
    for where in ([], ["--cluster", dask.address]):
        run = shutil.copytree(run_folder, tmp_path / f"copy{len(where)}")
        for rows in (log[:450], log[450:]):
            rows.to_csv(tmp_path / "later.csv", index=False)
            cli("update", run, tmp_path / "later.csv", *where)
        assert all(map(RunDirectory(run).record, ("update", "tail")))
        answers.append([cli(ask, run, "--json", *where).json for ask in ("predict", "rank")])
    assert answers[0] == answers[1]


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
