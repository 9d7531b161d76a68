import numpy as np
import pyarrow as pa
import pytest

from spreadcast import LinkPredictor, read_events
from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.mapping import pack, unpack
from spreadcast.features.links.history import History
from spreadcast.graphs.pairs import PairIndex
from spreadcast.pipeline.store import events as stored_events

ARRAYS = [np.arange(60_000.0).reshape(-1, 3), np.zeros(0, np.int32), np.array([True, False])]
TEXTS = pa.array([f"用户{n}" for n in range(9000)] + [None])


def never():
    raise AssertionError("built again")


def test_a_group_is_built_once_and_again_if_damaged(tmp_path):
    ArrayCache(tmp_path).get("group", lambda: [*ARRAYS, TEXTS])
    *arrays, texts = ArrayCache(tmp_path).get("group", never)
    assert all(map(np.array_equal, arrays, ARRAYS)) and texts.equals(TEXTS)
    del arrays, texts
    file = tmp_path / "group" / "00.npy"
    file.write_bytes(file.read_bytes()[:500])
    assert np.array_equal(ArrayCache(tmp_path).get("group", lambda: ARRAYS)[0], ARRAYS[0])


def test_damage_that_keeps_the_size_is_noticed(tmp_path):
    ArrayCache(tmp_path).get("group", lambda: ARRAYS)
    file = tmp_path / "group" / "00.npy"
    file.write_bytes(file.read_bytes()[:-64] + bytes(64))
    assert np.array_equal(ArrayCache(tmp_path).get("group", lambda: ARRAYS)[0], ARRAYS[0])


def test_a_folder_that_cannot_be_written_costs_only_memory(tmp_path, caplog):
    assert np.array_equal(
        ArrayCache(tmp_path / "gone" / "index").get("a", lambda: ARRAYS)[0], ARRAYS[0]
    )
    assert "stays in memory" in caplog.text


def test_mapped_arrays_travel_as_places(tmp_path):
    numbers, texts = ArrayCache(tmp_path).keep("group", [ARRAYS[0], TEXTS])
    packed = pack({"rows": numbers[5:], "texts": texts, "own": np.ones(3)})
    arrived = unpack(packed)
    assert len(packed) < 3000
    assert np.array_equal(arrived["rows"], ARRAYS[0][5:]) and arrived["texts"].equals(TEXTS)


def test_another_window_has_another_index(tmp_path, make_log):
    pairs = PairIndex(read_events(make_log(events=300)))
    History(pairs, 3600, ArrayCache(tmp_path))
    assert np.array_equal(
        History(pairs, 60, ArrayCache(tmp_path)).sent.sums, History(pairs, 60).sent.sums
    )


@pytest.mark.parametrize("kind", ["--directed", "--undirected"])
def test_an_index_on_disk_changes_no_result(
    cli, log_file, tmp_path, quick_options, monkeypatch, kind
):
    in_memory = cli("run", log_file, "--out", tmp_path / "a", kind, *quick_options, "--json").json
    monkeypatch.setattr(stored_events, "INDEXED_EVENTS", 100)
    on_disk = cli("run", log_file, "--out", tmp_path / "b", kind, *quick_options, "--json").json
    assert [on_disk[key] for key in ("overall", "top")] == [
        in_memory[key] for key in ("overall", "top")
    ]
    assert list(tmp_path.glob("b/ingest-*/index-*/sent-*")) and not list(
        tmp_path.glob("a/*/index-*")
    )
    LinkPredictor.load(tmp_path / "b").save(tmp_path / "copy")
    assert cli("predict", tmp_path / "copy").out == cli("predict", tmp_path / "a").out
