"""Reports on a simulated spread and on an intervention."""

from typing import Any

import pandas as pd

from spreadcast.dynamics.contagion.estimator import Contagion, Simulation
from spreadcast.dynamics.contagion.intervention import Intervention
from spreadcast.reports.charts import band, chart, line
from spreadcast.reports.page import Page, Section
from spreadcast.tables.values.stances import STANCES

_VERBS = {
    "block": ("Blocking", "spares"),
    "correct": ("Correcting", "spares"),
    "seed": ("Seeding", "gains"),
}


def contagion_verdict(model: Contagion) -> str:
    if model.backtest_ is None:
        return (
            f"The rates were assumed, not fitted: this shows only what they imply.{_weights(model)}"
        )
    auc = model.backtest_.set_index("model").auc
    if auc.isna().all():
        return "The rates were fitted, but no later cascade could test them."
    name = model.parameters_["model"]
    verdict = (
        f"On later cascades, {name} told who would be reached with an AUC of {auc[name]:.3f}; "
        f"degree has {auc['degree']:.3f}, and distance from the seed {auc['distance']:.3f}."
    )
    if auc[name] <= auc[["degree", "distance"]].max():
        verdict += " It did not beat those simple rules, so doubt what it says of single nodes."
    return verdict


def _weights(model: Contagion) -> str:
    """How the graph's weights were read."""
    if model.network_.strength is not None:
        return " The graph's weights are strengths: an edge of weight 3 counts as three contacts."
    if model.network_.probability is not None and model.probability is None:
        return " The graph's own numbers are each edge's chance."
    return ""


def simulation_answer(result: Simulation) -> str:
    ends = result.rounds[result.rounds["round"] == result.rounds["round"].max()]
    spread = (
        f" (90% of runs: {ends.lower.item():,.0f} to {ends.upper.item():,.0f})"
        if len(ends) == 1
        else ", over all topics"
    )
    mix = ", ".join(
        f"{ends[stance].sum() / max(ends.reached.sum(), 1e-9):.0%} {stance}" for stance in STANCES
    )
    return f"Under {result.model}, it reaches {result.reach:,.1f} nodes on average{spread}: {mix}."


def likeliest(result: Simulation) -> pd.DataFrame:
    """The nodes that some run reached."""
    return result.nodes[result.nodes.probability > 0]


def simulation_page(model: Contagion, result: Simulation | None) -> Page:
    sections = []
    if result is not None:
        for topic, rounds in result.rounds.groupby(
            result.rounds.get("topic", [""] * len(result.rounds)), sort=False
        ):
            x = rounds["round"]
            traces = [band(x, rounds.lower, rounds.upper, 3), line(x, rounds.reached, "reached", 3)]
            for style, stance in enumerate(STANCES):
                traces += [
                    band(x, rounds[f"{stance}_lower"], rounds[f"{stance}_upper"], style),
                    line(x, rounds[stance], stance, style),
                ]
            sections.append(
                Section(
                    f"Reach and attitudes{f': {topic}' * bool(topic)}",
                    "Bands hold 90% of the runs.",
                    chart(traces, "round", "nodes"),
                )
            )
        sections.append(Section("Likeliest to be reached", table=likeliest(result)[:50]))
    answer = (
        "No seeds were given; these are the fitted models' scores."
        if result is None
        else simulation_answer(result)
    )
    method = (
        "Independent runs on the directed graph. UAPE, and the EIC- and CECM-style models, are "
        "our readings of their papers."
    )
    return Page(
        "Contagion",
        answer,
        contagion_verdict(model),
        [*sections, *_fitted(model)],
        method,
        _settings(model),
    )


def intervention_answer(plan: Intervention) -> str:
    ours, by_degree, by_chance = (plan.effects.iloc[row] for row in range(3))
    doing, does = _VERBS[plan.action]
    counted = "believe it" if plan.action == "correct" else "are reached"
    if plan.nodes.empty:
        return (
            f"No account is listed: {doing.lower()} one {does} nobody, beyond the noise of the "
            f"runs. As it is, {plan.without:,.1f} {counted}."
        )
    accounts = "this account" if len(plan.nodes) == 1 else f"these {len(plan.nodes)} accounts"
    places = 1 if ours.effect >= 1 else 3
    effect, lower, upper, top_degree, random = (
        f"{value:,.{places}f}"
        for value in (ours.effect, ours.lower, ours.upper, by_degree.effect, by_chance.effect)
    )
    return (
        f"{doing} {accounts} now {does} {effect} nodes ({lower} to {upper}), where "
        f"{plan.without:,.{places}f} {counted} without it. As many top-degree accounts give "
        f"{top_degree}, and random ones {random}."
    )


def intervention_verdict(model: Contagion) -> str:
    return (
        f"{contagion_verdict(model)}\nThe range covers the luck of the runs, not the doubt about "
        "the "
        "model. A round is one step from a sender to those who hear it, not a length of time."
    )


def intervention_page(model: Contagion, plan: Intervention) -> Page:
    ours = plan.effects[plan.effects.choice == "spreadcast"]
    figure = chart(
        [band(ours.delay, ours.lower, ours.upper), line(ours.delay, ours.effect, "effect")],
        "rounds of delay",
        "nodes",
    )
    sections = [
        Section("Accounts", table=plan.nodes),
        Section("The cost of acting later", "With 90% intervals.", figure, plan.effects),
    ]
    sections = [*(sections if len(plan.nodes) else []), *_fitted(model)]
    method = (
        "Accounts are chosen greedily on simulations, and kept only if they clearly help. Their "
        "effect is then measured on fresh runs."
    )
    return Page(
        "Intervention",
        intervention_answer(plan),
        intervention_verdict(model),
        sections,
        method,
        _settings(model),
    )


def _fitted(model: Contagion) -> list[Section]:
    scores: pd.DataFrame | None = model.backtest_
    text = "AUC for who is reached, macro-F1 for stance, and the error of log2 of the reach."
    return [] if scores is None else [Section("Scores on later cascades", text, table=scores)]


def _settings(model: Contagion) -> dict[str, Any]:
    return model.as_dict() | model.parameters_
