"""Whether a saved forecast came true, in a few sentences."""

from typing import Any

import pandas as pd

from spreadcast.models.links.came_true import LISTS, PAIRS
from spreadcast.reports.result import Result
from spreadcast.reports.wording import number

COMPLETE, PARTIAL, PENDING = "complete", "partial", "pending"
ACTIVITY = "activity"


def check_result(figures: dict[str, Any], rows: pd.DataFrame, when: str) -> Result:
    """The figures stay flat, so that a job can set a threshold on any of them."""
    if figures["status"] == PENDING:
        text = (
            f"Nothing has arrived for {when}, so the forecast cannot be scored yet. Add the new "
            "events with `spreadcast update`."
        )
        return Result(text, figures, rows)
    lines = [f"The log covers all of {when}, with {figures['events']:,} events."]
    if figures["status"] == PARTIAL:
        covered = min(max(figures["covered"], 0.01), 0.99)  # rounding must not say none, or all
        lines = [
            f"The log covers about {covered:.0%} of {when}, with {figures['events']:,} events. The "
            "figures are partial: what was expected is for the whole window."
        ]
    lines += _of_activity(figures) if figures["kind"] == ACTIVITY else _of_links(figures)
    return Result("\n".join(lines), figures, rows)


def _of_links(figures: dict[str, Any]) -> list[str]:
    kind, rule = figures["kind"], f"The {figures['rule']} rule"
    links = "new links" if figures["new_only"] else "links"
    what = {LISTS: f"{links} in the sources' lists", PAIRS: "scored pairs"}.get(
        kind, f"top {links}"
    )
    lines = [
        f"Of {figures['listed']:,} {what}, {figures['happened']:,} happened (precision "
        f"{_shown(figures['precision'])}), where {figures['expected']:,.1f} were expected (level "
        f"{_shown(figures['level'])})."
    ]
    if kind == PAIRS:
        return [
            *lines,
            f"Their AUC is {_shown(figures['auc'])} and their AP {_shown(figures['ap'])}. {rule} "
            f"has {_shown(figures['rule_auc'])} and {_shown(figures['rule_ap'])} on those pairs.",
        ]
    lines.append(
        f"{rule} listed {figures['rule_listed']:,}, of which {figures['rule_happened']:,} happened "
        f"(precision {_shown(figures['rule_precision'])})."
    )
    if kind == LISTS:
        lines.append(
            f"Over the sources that acted, NDCG is {_shown(figures['ndcg'])}, and the rule's is "
            f"{_shown(figures['rule_ndcg'])}."
        )
    return lines


def _of_activity(figures: dict[str, Any]) -> list[str]:
    lines = [
        f"The {figures['listed']:,} listed nodes {side} {figures[f'{side}_happened']:,} events, "
        f"where {figures[f'{side}_expected']:,.1f} were expected (level "
        f"{_shown(figures[f'{side}_level'])})."
        for side in ("sent", "received")
    ]
    held = f"Of their 90% intervals, {figures['coverage']:.0%} held"
    if pd.notna(busy := figures["busy_coverage"]):
        held += f", and {busy:.0%} of the busy nodes'"
    return [*lines, f"{held}."]


def _shown(figure: float) -> str:
    return "undefined" if pd.isna(figure) else number(figure)
