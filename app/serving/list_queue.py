"""Requests for one node's list that wait at the same time, and are answered by one search."""

import asyncio
from collections import defaultdict
from typing import Any, NamedTuple

import pandas as pd

from spreadcast.serving.served_run import ServedRun

Rows = list[dict[str, Any]]
_MOST_AT_ONCE = 32


class Question(NamedTuple):
    node: str
    top: int
    new_only: bool


def rows_of(table: pd.DataFrame) -> Rows:
    """As `to_dict("records")`, which takes as long as a list's whole forecast."""
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


class ListQueue:
    """Most of a search's time is the same for one node as for many. No request waits for others."""

    def __init__(self, served: ServedRun) -> None:
        self.served = served
        self._waiting: list[tuple[Question, asyncio.Future[Rows | None]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, question: Question) -> Rows | None:
        """None for an id that the log lacks or spells otherwise, which must be asked on its own."""
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            taken, self._waiting = self._waiting[:_MOST_AT_ONCE], self._waiting[_MOST_AT_ONCE:]
            try:
                lists = await asyncio.to_thread(self._lists, [question for question, _ in taken])
            except Exception:  # each is then asked on its own, and gets its own error
                lists = {}
            for question, answer in taken:
                if not answer.cancelled():
                    answer.set_result(lists.get(question))

    def _lists(self, questions: list[Question]) -> dict[Question, Rows]:
        nodes_by_kind = defaultdict(list)
        are_known = self.served.are_known([question.node for question in questions])
        for (node, top, new_only), is_known in zip(questions, are_known, strict=True):
            if is_known:
                nodes_by_kind[top, new_only].append(node)
        lists: dict[Question, Rows] = defaultdict(list)
        for (top, new_only), nodes in nodes_by_kind.items():
            table = self.served.model.top_links(top, node=nodes, new_only=new_only, jobs=1)
            for row in rows_of(table):
                lists[Question(str(row["source"]), top, new_only)].append(row)
        return lists
