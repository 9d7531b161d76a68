"""Odd and damaged files are read, or refused in one line."""

import gzip
import json
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, read_events
from spreadcast.core import limits

FRAME = pd.DataFrame({"source": [f"u{n % 7}" for n in range(90)], "target": "v", "time": range(90)})
TEXT = FRAME.to_csv(index=False)


def test_half_a_surrogate_pair(tmp_path):
    lines = [
        {"from": f"a{half}", "to": "b", "ts": 1, f"t{half}": half} for half in "\ud83d\ud83e"[::-1]
    ]
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert sorted(read_events(tmp_path / "e.jsonl").ids.to_pylist()) == [
        r"a\ud83d",
        r"a\ud83e",
        "b",
    ]


@pytest.mark.parametrize("text", ['{"a":' * 5000 + "1" + "}" * 5000, "[" * 99_000 + "]" * 99_000])
def test_deep_json(tmp_path, text):
    (tmp_path / "e.json").write_text(text)
    with pytest.raises(InputError, match="nested too deeply"):
        read_events(tmp_path / "e.json")


def test_a_zip_from_the_finder(tmp_path):
    with zipfile.ZipFile(tmp_path / "e.zip", "w") as archive:
        for name in ("__MACOSX/log/._e.csv", "log/.DS_Store", "log/"):
            archive.writestr(name, b"" if name.endswith("/") else b"\0\5")
        archive.writestr("log/e.csv", TEXT)
    assert len(read_events(tmp_path / "e.zip")) == 90


@pytest.mark.parametrize("name", ["e.csv.gz", "e.zip", "e.xlsx", "e.tar.gz"])
def test_the_limit_on_expansion_spares_small_files(tmp_path, monkeypatch, name):
    text, path = "source,target,time\n" + "a,b,1\n" * 100_000, tmp_path / name
    if name == "e.csv.gz":
        path.write_bytes(gzip.compress(text.encode()))
    elif name == "e.tar.gz":
        (tmp_path / "e.csv").write_text(text)
        with tarfile.open(path, "w:gz") as archive:
            archive.add(tmp_path / "e.csv", "e.csv")
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("e.csv", text)
    if name in ("e.csv.gz", "e.zip"):
        assert len(read_events(path)) == 100_000
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 500_000)
    with pytest.raises(InputError, match="over 100 times its size"):
        read_events(path)


@pytest.mark.parametrize(
    "name", ["e.zip", "e.csv.gz", "e.csv.bz2", "e.csv.xz", "e.xlsx", "e.parquet"]
)
def test_damage_anywhere_gives_the_same_events_or_one_line(tmp_path, name):
    path = tmp_path / name
    if name == "e.parquet":
        FRAME.to_parquet(path, index=False, write_page_checksum=True)
    else:
        (FRAME.to_excel if name == "e.xlsx" else FRAME.to_csv)(path, index=False)
    whole, truth = path.read_bytes(), read_events(path).to_frame()
    for at in np.linspace(1, len(whole) - 9, 40).astype(int):
        for damaged in (whole[:at], whole[:at] + b"\xff" * 8 + whole[at + 8 :]):
            path.write_bytes(damaged)
            try:
                assert read_events(path).to_frame().equals(truth)
            except InputError as error:
                assert str(path) in str(error) and "\n" not in str(error)
