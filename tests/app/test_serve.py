"""The real server, on 127.0.0.1."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest

from spreadcast import InputError, LinkPredictor, Run
from spreadcast.serving import served_run
from spreadcast.serving.served_run import ServedRun

pytestmark = pytest.mark.xdist_group("server")
END = 1_709_251_200 + 60 * 86_400  # of the usual log
TOKEN = "a secret of some length"


@contextmanager
def serving(run, token=""):
    command = [sys.executable, "-m", "spreadcast", "serve", run, "--port", "0"]
    log = run.with_name("server.log")
    with log.open("w") as said:
        process = subprocess.Popen(
            command, stderr=said, env=os.environ | {"SPREADCAST_TOKEN": token}
        )
    try:
        while not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        with httpx.Client(base_url=address[0], timeout=120, trust_env=False) as client:
            client.process = process
            yield client
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def server(fitted, tmp_path_factory):
    fitted.save(run := tmp_path_factory.mktemp("served") / "run")
    with serving(run) as client:
        client.run = run
        yield client


def event(number):
    return {"source": f"u{number % 50}", "target": f"guest{number % 90}", "time": END + number}


def post(client, *events, **fields):
    return client.post("/events", json={"events": events, **fields})


def test_answers_are_those_of_python_and_a_repeat_is_counted_once(server):
    events = [event(1), event(1), event(2), event(3) | {"source": "U3"}]
    first, again = (post(server, *events[:3]).json() for _ in range(2))
    assert (first["added"], again["added"], again["already_known"]) == (3, 0, 3)
    assert post(server, event(4) | {"time": "2024-04-30T00:00:04Z"}).json()["added"] == 1
    assert post(server, event(4)).json()["added"] == 0

    model = LinkPredictor.load(server.run)  # which reads the inbox
    assert len(model.graph_) == server.get("/health").json()["events"] == 3004
    asked = [
        ({"node": "u1", "top": 3}, model.top_links(3, node="u1")),
        ({"node": "stranger"}, model.top_links(node="stranger")),
        ({"top": 5, "new_only": True}, model.top_links(5, new_only=True)),
        (
            {"node": ["u1", "u2"], "explain": True, "exclude": "u3"},
            model.top_links(node=["u1", "u2"], explain=True, exclude=["u3"]),
        ),
    ]
    for question, expected in asked:
        answer = server.get("/links", params=question).json()
        pd.testing.assert_frame_equal(pd.DataFrame(answer["links"]), expected, rtol=1e-4)
        assert (answer["start"], answer["end"]) == model.forecast_window()
    pairs = [{"source": "u1", "target": "guest1"}, {"source": "u1", "target": "<b>x"}]
    answer = pd.DataFrame(server.post("/pairs", json={"pairs": pairs}).json()["links"])
    pd.testing.assert_frame_equal(answer, model.predict(pd.DataFrame(pairs)), rtol=1e-4)
    answer = pd.DataFrame(server.get("/activity", params={"node": "u1"}).json()["activity"])
    pd.testing.assert_frame_equal(answer, model.activity(node="u1"), rtol=1e-3)


def test_lists_that_are_asked_together_each_get_their_own(server):
    def ask(number):
        question = {"node": f"u{number}", "top": 1 + number % 3}
        return [row["target"] for row in server.get("/links", params=question).json()["links"]]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(40))) == list(map(ask, range(40)))


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"headers": {"Origin": "https://example.org"}}, 403, "another origin"),
        ({"headers": {"Origin": "null"}}, 403, "another origin"),
        ({"headers": {"Sec-Fetch-Site": "same-site"}}, 403, "another origin"),
        ({"headers": {"Host": "example.org", "Origin": "http://example.org"}}, 403, "localhost"),
        ({"headers": {"Content-Type": "text/plain"}}, 415, "Send JSON"),
        ({"json": {"events": [event(9)] * 10_001}}, 422, "at most 10000"),
        ({"json": {"events": [event(9) | {"source": "x" * 999}] * 2500}}, 413, "in parts"),
        ({"json": {"events": [event(9), {"source": "a", "target": "b"}]}}, 422, "1.time"),
        ({"json": {"events": [event(9) | {"tiem": 1}]}}, 422, "tiem"),
        (
            {"json": {"events": [event(9) | {"time": "soon"}]}},
            422,
            "request, row 1: the time 'soon'",
        ),
        ({"json": {"events": [event(10**8)]}}, 422, "stray_dates"),
        ({"json": {"events": [event(9) | {"type": "buy"}]}}, 422, "had no type"),
    ],
)
def test_a_refused_request_changes_nothing(server, request_, status, words):
    before = server.get("/health").json()["events"]
    answer = server.post("/events", **{"json": {"events": [event(9)]}} | request_)
    assert answer.status_code == status and words in answer.json()["detail"]
    assert server.get("/health").json()["events"] == before


def test_a_mistyped_parameter_gives_nobody_elses_links(server):
    for route in ("/links", "/activity"):
        assert server.get(route, params={"nodes": "u1"}).status_code == 422


def test_a_body_of_unstated_length_has_the_same_limit(server):
    chunks = (b" " * 100_000 for _ in range(21))
    headers = {"Content-Type": "application/json"}
    assert server.post("/events", content=chunks, headers=headers).status_code == 413


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_of_the_interface_works_offline(server):
    from playwright.sync_api import sync_playwright

    address, outside = str(server.base_url), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.route(
            lambda url: not url.startswith(address),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(f"{address}/docs")
        page.get_by_text("/health").click()
        page.get_by_text("Try it out").click()
        page.get_by_text("Execute").click()
        page.locator(".live-responses-table").get_by_text('"ok"').wait_for()
    assert not outside


def test_a_run_has_one_server(server, cli):
    assert "served already" in cli("serve", server.run, "--port", 0, code=2).err


def test_another_address_needs_a_token(cli, run_folder, monkeypatch):
    monkeypatch.setattr("socket.create_server", None)  # so that no fault here opens a port
    monkeypatch.delenv("SPREADCAST_TOKEN", raising=False)
    for host in ("0.0.0.0", "", "::"):
        assert "needs a token" in cli("serve", run_folder, "--host", host, code=2).err
    monkeypatch.setenv("SPREADCAST_TOKEN", "short")
    assert "16 characters" in cli("serve", run_folder, code=2).err


def test_a_token_is_asked_for_and_ctrl_c_stops(run_folder):
    with serving(run_folder, TOKEN) as client:
        for given in ("", "Bearer no", f"Basic {TOKEN}"):
            assert client.get("/health", headers={"Authorization": given}).status_code == 401
        health = client.get("/health", headers={"Authorization": f"Bearer {TOKEN}"}).json()
        assert health["status"] == "ok" and 0 < health["model_age"] < 7200
        assert client.get("/openapi.json").status_code == 200
        client.process.send_signal(signal.SIGINT)
        assert client.process.wait() == 0


def test_a_kill_under_load_loses_no_acknowledged_event(run_folder):
    acknowledged = []

    def load(client, first):
        try:
            for number in range(first, 10**5, 3):
                post(client, event(number)).raise_for_status()
                acknowledged.append(number)
                client.get("/links", params={"node": "u1"})
        except httpx.TransportError:
            pass

    with serving(run_folder) as client, ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(load, client, first) for first in range(3)]
        while len(acknowledged) < 60 and not any(each.done() for each in loads):
            time.sleep(0.01)
        client.process.send_signal(signal.SIGKILL)
    assert [each.result() for each in loads] and len(acknowledged) >= 60
    for _ in ("in the inbox", "in the run"):
        times = LinkPredictor.load(run_folder).graph_.time
        later = (times[times >= END] - END).tolist()
        assert set(acknowledged) <= set(later) and len(set(later)) == len(later)
        Run(run_folder).evaluate()


def test_a_retrained_model_is_picked_up_and_no_request_is_dropped(run_folder):
    answers, finished = [], threading.Event()

    def load(client):
        while not finished.wait(0.02):
            answers.append(post(client, event(len(answers))).status_code)
            assert client.get("/links", params={"node": "u1"}).status_code == 200

    with serving(run_folder) as client, ThreadPoolExecutor(1) as pool:
        old = client.get("/health").json()["model"]
        loading = pool.submit(load, client)
        try:
            while not (answers or loading.done()):
                time.sleep(0.01)
            before = len(answers)
            Run(run_folder).run(epochs=1)
            assert len(answers) > before + 5  # the run's lock held up no event
            while client.get("/health").json()["model"] == old:
                time.sleep(0.1)
        finally:
            finished.set()
        loading.result()
        health = client.get("/health").json()
    assert set(answers) == {200} and health["trained_until"] > END
    assert health["events"] == len(LinkPredictor.load(run_folder).graph_) == 3000 + len(answers)


def posted(served, *events):
    return served.post([dict.fromkeys(("type", "cascade", "id")) | row for row in events], None)


def test_an_undo_takes_back_no_event_that_was_acknowledged(run_folder):
    Run(run_folder).update(pd.DataFrame([event(1), event(2), event(2), event(3)]))
    with ServedRun.open(run_folder) as served:
        for events in ([event(2)], [event(1), event(2), event(2)], [event(2)]):
            assert posted(served, *events)["added"] == 0
    assert Run(run_folder).undo_update().events == 3003


def test_a_decision_on_letter_case_holds_for_later_events(run_folder):
    rows = [event(n) | {"source": name} for n, name in enumerate(["Bob", "bob", "aB3x", "Ab3X"])]
    with ServedRun.open(run_folder) as served:
        for row in rows[:2]:
            served.post([row], None, "ignore")
    assert Run(run_folder).update(pd.DataFrame(rows)).to_dict()["new_nodes"] == 3  # two guests
    assert Run(run_folder).update(pd.DataFrame(rows)).added == 0
    assert len(LinkPredictor.load(run_folder).graph_) == 3004


def test_an_event_of_now_is_no_slip_after_any_silence(run_folder):
    with ServedRun.open(run_folder) as served:
        with pytest.raises(InputError, match="after the rest"):
            posted(served, event(1) | {"time": time.time() + 86400})
        assert posted(served, event(1) | {"time": time.time()})["added"] == 1


def test_events_that_were_accepted_one_by_one_are_not_refused_together(run_folder):
    events = [event(60 * number + 7) for number in range(8)]
    with ServedRun.open(run_folder) as served:
        served.post(events, None)
        for known in events:
            assert served.post([known | {"time": known["time"] - 7}], None)["added"] == 1
            served.post([known], None)
        served.post(events[-1:] + [event(1000)], None)
    assert len(LinkPredictor.load(run_folder).graph_) == 3017


def test_a_full_inbox_is_taken_into_the_run(run_folder, monkeypatch):
    monkeypatch.setattr(served_run, "_FULL_INBOX", 2)
    with ServedRun.open(run_folder) as served:
        first = weakref.ref(served.model.learned)
        posted(served, event(1), event(2))
        while first() and not served.fault:  # until the old model has been let go
            time.sleep(0.05)
        assert served.health()["events"] == 3002 and not served.inbox.batches()
    with pytest.raises(InputError, match="no update to undo"):
        Run(run_folder).undo_update()


def test_the_last_model_answers_while_the_run_is_damaged(run_folder):
    with ServedRun.open(run_folder) as served:
        (run_folder / "run.json").rename(run_folder / "away")
        while not served.fault:
            time.sleep(0.05)
        assert served.health()["status"] == "stale" and len(served.model.top_links(node="u1"))
        (run_folder / "away").rename(run_folder / "run.json")
        while served.fault:
            time.sleep(0.05)


def test_an_event_that_cannot_be_written_is_not_acknowledged(run_folder):
    with ServedRun.open(run_folder) as served:
        served.inbox.file.mkdir()
        with pytest.raises(OSError):
            posted(served, event(1))
        assert served.health()["events"] == len(served.model.graph_) == 3000


def test_types_ids_and_cascades_outlast_the_server(make_cascades, quick, tmp_path):
    log = make_cascades().assign(type="repost", message=lambda rows: "m" + rows.index.astype(str))
    LinkPredictor(**quick).fit(log.rename(columns={"message": "event_id"})).save(tmp_path / "run")
    row = {"source": "u1", "target": "u2", "time": log.time.max() + 9, "cascade": "c149"}
    with ServedRun.open(tmp_path / "run") as served:
        for ids in (["a"], ["b"], ["b", "c"]):
            assert (
                posted(served, *(row | {"type": "Reply", "id": one} for one in ids))["added"] == 1
            )
        ours = served.model.graph_
    theirs = LinkPredictor.load(tmp_path / "run").graph_
    assert ours.to_frame().equals(theirs.to_frame()) and ours.types[-1].as_py() == "reply"
    assert sorted(theirs.event_ids[-3:].to_pylist()) == ["a", "b", "c"]
    assert theirs.cascades.to_frame().equals(ours.cascades.to_frame())


def test_a_question_gets_no_advice_that_only_posted_events_can_follow(server):
    answer = server.get("/links", params={"node": "U1"})
    assert answer.status_code == 422
    assert answer.json()["detail"].endswith("only in case. Spell the id as the log does.")
