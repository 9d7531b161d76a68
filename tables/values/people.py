"""Columns of users: one person in a cell, and one spelling for each person."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.sampling import evenly_spaced
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table, encode, matches
from spreadcast.tables.values.ids import cased_keys, read_ids
from spreadcast.tables.values.known_ids import Known, all_known, known_like

NOBODY = pa.array([], pa.string())
_SAMPLE_IDS = 2000
_BRACKETED = r"""^[\[{](.*,.*|['"].*['"])[\]}]$"""  # a list as Python, JSON or SQL prints it
_ADDRESSES = r"@[^@]*[\s,;|][^@]*@[^@]"
_ONE_ADDRESS = r"^[^<>,;]*<[^<>]*>$"  # a display name may repeat the address
_CODE = r"^[A-Za-z0-9_+/=-]+$"
_MOST = 0.8  # the share of cases from which the evidence is plain
_WORD_LETTERS = 3  # fewer letters differ in case by chance, even in a short list of codes
_LONG_WORD_LETTERS = 8  # a code this long is all but never in one case throughout


class People(NamedTuple):
    codes: np.ndarray  # a row for each column, -1 where a cell is empty
    ids: pa.Array
    id_case: str | None  # "ignore" or "keep", once it has been given or has had to be decided


def read_people(
    table: Table, columns: list[int], how: ReadSettings, known: Known = NOBODY
) -> People:
    """Read columns of users. One who is among the `known` ids gets the spelling used there."""
    codes, ids = read_ids(table, columns)
    id_case = how.id_case

    def first_row(name: str) -> int:
        return int((codes == ids.index(name).as_py()).any(axis=0).argmax())

    alike = known_like(known, ids)
    new = ids.filter(pc.invert(pc.is_in(ids, alike))) if len(alike) else ids
    if not len(new):
        return People(codes, ids, id_case)
    if how.id_separator is None and (lists := _lists_of_people(new, known)):
        raise table.error(
            f"{lists[0][:80]!r} names several users. Give the mark between them with "
            "--id-separator, or --id-separator none if it is one id.",
            first_row(lists[0]),
        )

    near = pa.concat_arrays([alike.unique(), new])
    twins = find_twins(near, id_case)
    if twins is None:
        return People(codes, ids, id_case)
    twins["is_new"] = twins.index >= len(near) - len(new)
    twins = twins[twins.key.isin(twins.key[twins.is_new])]
    if not len(twins):
        return People(codes, ids, id_case)
    by_case = twins[twins.groupby("key").cased_key.transform("nunique") > 1]
    if id_case is None and len(by_case):
        id_case = _case_rule(by_case, _everyone(known, new))
        if id_case is None:
            later = by_case[by_case.duplicated("key") & by_case.is_new].iloc[0]
            other = by_case.id[by_case.key == later.key].iloc[0]
            raise table.error(
                f"{later.id!r} and {other!r} differ only in case. Give --id-case ignore if such "
                "ids are one user, or --id-case keep if they are two.",
                first_row(later.id),
            )
        if id_case == "keep":
            twins = twins.assign(key=twins.cased_key)
    return People(*_respelled(codes, ids, twins), id_case)


def find_twins(ids: pa.Array, id_case: str | None) -> pd.DataFrame | None:
    """Any distinct ids that may be spellings of one another, as `id`, `key` and `cased_key`."""
    cased = cased_keys(ids)
    keys = cased if id_case == "keep" else pc.utf8_lower(cased)
    if keys.equals(ids):
        return None
    group = encode(keys)[0]
    rows = np.flatnonzero(np.bincount(group)[group] > 1)
    if not len(rows):
        return None
    twins = pa.table({"id": ids.take(rows), "key": keys.take(rows), "cased_key": cased.take(rows)})
    return twins.to_pandas().set_axis(rows)


def _everyone(known: Known, new: pa.Array) -> pa.Array:
    return pa.concat_arrays([all_known(known).unique(), new])


def _respelled(
    codes: np.ndarray, ids: pa.Array, twins: pd.DataFrame
) -> tuple[np.ndarray, pa.Array]:
    """Each new twin takes the known spelling, or else the commonest."""
    names = ids.to_pylist()
    uses = pd.Series(np.bincount(codes[codes >= 0], minlength=len(ids)), names)
    ranked = twins.assign(uses=uses.reindex(twins.id).to_numpy()).sort_values(
        ["is_new", "uses", "id"], ascending=[True, False, True]
    )
    spelling = ranked.groupby("key").id.transform("first")
    changes = dict(zip(ranked.id[ranked.is_new], spelling[ranked.is_new], strict=True))
    merged, ids = encode(pa.array([changes.get(name, name) for name in names], pa.string()))
    return np.append(merged, np.int32(-1))[codes], ids


def _case_rule(twins: pd.DataFrame, everyone: pa.Array) -> str | None:
    """Tell handles, whose case is a matter of typing, from codes such as base62.

    A handle is written in its owner's way, in small letters, in capitals, or with a capital
    first. Codes mix the cases at random, have one length, and end in any character.
    """
    twins = twins[twins.key.isin(twins.key.unique()[:_SAMPLE_IDS])]
    is_odd = twins.id.map(lambda name: name not in (name.lower(), name.upper(), name.capitalize()))
    is_typed = is_odd.groupby(twins.key).sum() <= 1
    keys = is_typed.index.to_series()
    letters = keys.map(lambda key: sum(map(str.isalpha, key)))
    is_handle = ~keys.str.match(_CODE) | (is_typed & (letters >= _LONG_WORD_LETTERS))
    if is_handle.mean() >= _MOST:
        return "ignore"
    some = everyone.take(evenly_spaced(len(everyone), _SAMPLE_IDS))
    lengths = pc.utf8_length(some).to_numpy()
    is_uniform = matches(some, _CODE).all() and (lengths >= lengths.max() - 1).mean() >= _MOST
    endings = "".join(name[-1] for name in some.to_pylist())
    ends_anyhow = all(re.search(kind, endings) for kind in ("[0-9]", "[g-z]", "[A-Z]"))
    if is_uniform and (ends_anyhow or is_typed.mean() < 0.5):
        return "keep"
    is_word = is_handle | (is_typed & (letters >= _WORD_LETTERS))
    # Random letters have a capital after a small letter far more often than names have.
    is_random = is_uniform and matches(some, "[a-z][A-Z]").mean() > 1 - _MOST
    return "ignore" if is_word.mean() >= _MOST and not is_random else None


def _lists_of_people(new: pa.Array, known: Known) -> list[str]:
    """The new ids that are lists. `Doe, Jane` is none, since its parts are nobody's ids."""
    marked = new.filter(matches(new, r"[\s,;|\[{]"))
    if not len(marked):
        return []
    are_addresses = matches(marked, _ADDRESSES) & ~matches(marked, _ONE_ADDRESS)
    if (is_list := matches(marked, _BRACKETED) | are_addresses).any():
        return list(marked.filter(is_list).to_pylist())
    for mark in ";,| ":
        cells = marked.filter(pc.match_substring(marked, mark))[:_SAMPLE_IDS].to_pylist()
        parts = [[part.strip() for part in cell.split(mark) if part.strip()] for cell in cells]
        uses = Counter(part for own in parts for part in own)
        if not uses:
            continue
        names = pa.array(list(uses))
        near = pa.concat_arrays([known_like(known, names), new])
        alone = set(near.filter(pc.is_in(near, names)).to_pylist())
        if mark == ";":
            alone |= {part for part, count in uses.items() if count > 1}
        # Names hold spaces and bars more often, so there every part must be somebody.
        enough = any if mark in ";," else all
        lists = [
            cell
            for cell, own in zip(cells, parts, strict=True)
            if len(own) > 1 and enough(part in alone for part in own)
        ]
        if not lists:
            continue
        with_mark = pc.sum(pc.match_substring(_everyone(known, new), mark)).as_py()
        if 2 * len(lists) > min(with_mark, _SAMPLE_IDS):
            return lists
    return []


def without_gap_words(people: People, known: Known) -> People:
    """For parents and users. A parent such as R's `NA`, who is never a user, marks a root."""
    is_word = matches(people.ids, r"^(NA|N/A|null|None|nan|NaN)$")
    codes = people.codes
    for code in np.flatnonzero(is_word):
        is_known = known_like(known, people.ids).index(people.ids[code]).as_py() >= 0
        if not (codes[1] == code).any() and not is_known:
            codes = np.where(codes == code, np.int32(-1), codes)
    return people._replace(codes=codes)
