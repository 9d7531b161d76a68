"""Results and reports on a simulated spread and on an intervention."""

from dataclasses import replace
from functools import partial

import pandas as pd

from spreadcast.dynamics.contagion.intervention import Intervention
from spreadcast.dynamics.contagion.model import ContagionModel, Simulation
from spreadcast.dynamics.contagion.settings import BLOCKED, ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread
from spreadcast.reports.charts import chart, forecast
from spreadcast.reports.glossary import model_name
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Choice, Section, Source, View
from spreadcast.reports.wording import counted
from spreadcast.tables.values.stances import STANCES

_REACHED_STYLE = len(STANCES)  # the stances take the first styles
_VERBS = {
    "block": ("Blocking", "spares"),
    "correct": ("Correcting", "spares"),
    "seed": ("Seeding", "gains"),
}


def simulation_result(
    model: ContagionModel, settings: ContagionSettings, simulation: Simulation | None
) -> Result:
    """A simulation if there is one, beside any scores of the fitted models."""
    answer = "No seeds were given; this only tests the fitted models."
    table = model.scores
    parts = {"parameters": model.parameters, "backtest": table}
    paragraphs = []
    sections = []
    if simulation:
        answer = _simulation_answer(simulation)
        table = simulation.nodes
        parts |= simulation._asdict()
        reached = table[table.probability > 0]
        paragraphs = [answer, show_table(reached, 10)]
        topics = simulation.rounds.get("topic", [""] * len(simulation.rounds))
        names, rounds = zip(*simulation.rounds.groupby(topics, sort=False), strict=True)
        choice = Choice("topic", "topics", list(map(str, names)), partial(_rounds, rounds))
        sections = [
            Section("Reach and attitudes", "Bands hold 90% of the runs.", choice=choice),
            Section("Likeliest to be reached", table=reached),
        ]
    if model.spread:
        numbers = [f"{name} {round(value, 4)}" for name, value in model.spread.numbers.items()]
        fitted = ", ".join([f"model {model.spread.model}", *numbers])
        paragraphs += [show_table(model.backtest), fitted]
    trust = _verdict(model, settings) + _outside_note(model.spread, settings)
    method = (
        "Independent runs on the directed graph. UAPE, and the EIC- and CECM-style models, are "
        "our readings of their papers."
    )
    draw = _drawing(model, settings, Page("Contagion", answer, trust, sections, method))
    return Result("\n\n".join([*paragraphs, trust]), parts, table, draw)


def intervention_result(
    model: ContagionModel, settings: ContagionSettings, plan: Intervention
) -> Result:
    answer = _intervention_answer(plan)
    tables = []
    sections = []
    if len(plan.nodes):
        tables = [show_table(plan.nodes, 50), show_table(plan.effects)]
        ours = plan.effects[plan.effects.choice == "spreadcast"]
        traces = forecast(ours.delay, ours.effect, ours.lower, ours.upper, "effect", mode=None)
        figure = chart(traces, "rounds of delay", "accounts")
        delays = Section("The cost of acting later", "With 90% ranges.", figure, plan.effects)
        sections = [Section("Accounts", table=plan.nodes), delays]
    outside = _outside_note(model.acting or model.spread, settings)
    trust = (
        f"{_list_verdict(model, settings, plan.model)}{outside}"
        "\nThe range covers the luck of the runs, not the doubt about the model. A round is one "
        "step from a sender to those who hear it, not a length of time."
    )
    method = (
        "Accounts are chosen greedily on simulations, and kept only if they clearly help. Their "
        "effect is then measured on fresh runs."
    )
    draw = _drawing(model, settings, Page("Intervention", answer, trust, sections, method))
    return Result("\n\n".join([answer, *tables, trust]), plan._asdict(), plan.nodes, draw)


def _drawing(model: ContagionModel, settings: ContagionSettings, page: Page) -> partial[Page]:
    """What makes the whole page: this one with the settings, and any scores of fitted models."""
    sections = list(page.sections)
    if model.backtest is not None:
        text = "AUC for who is reached, macro-F1 for stance, and the error of log2 of the reach."
        if "spared" in model.backtest:
            text += f" Spared is how many adopters a list of {BLOCKED} would have cut off."
        sections.append(
            Section("Scores on later cascades", text, table=model.backtest, appendix=True)
        )
    source = Source(holds=f"a graph of {counted(len(model.network.ids), 'account')}")
    shown = settings.as_dict() | model.parameters
    return partial(replace, page, sections=sections, settings=shown, source=source)


def _verdict(model: ContagionModel, settings: ContagionSettings) -> str:
    scores = model.scores
    if scores is None:
        verdict = "The rates were assumed, not fitted: this shows only what they imply."
        if model.network.strength is not None:
            verdict += (
                " The graph's weights are strengths: an edge of weight 3 counts as three contacts."
            )
        elif model.network.probability is not None and settings.probability is None:
            verdict += " The graph's own numbers are each edge's chance."
        return verdict
    auc = scores.set_index("model").auc
    if auc.isna().all():
        return "The rates were fitted, but no later cascade could test them."
    name = model.parameters["model"]
    verdict = (
        f"On later cascades, the model put an account that was reached above one that was not "
        f"{auc[name]:.1%} of the time. Going by the number of contacts gives {auc['degree']:.1%}, "
        f"and by the distance from the seed {auc['distance']:.1%}."
    )
    if scores.beats_baseline:
        return f"{verdict} It beat those simple rules."
    return (
        f"{verdict} It did not beat those simple rules, so doubt what it says of single accounts."
    )


def _list_verdict(model: ContagionModel, settings: ContagionSettings, name: str) -> str:
    """Models that an earlier release saved have no score for their lists."""
    if model.backtest is None or model.backtest.empty or "spared" not in model.backtest:
        return _verdict(model, settings)
    spared = model.backtest.set_index("model").spared
    verdict = (
        f"On later cascades, blocking {BLOCKED} accounts picked by the model ({model_name(name)}) "
        f"would have cut off at most {spared[name]:,.2f} adopters a cascade; the best connected "
        f"{spared['degree']:,.2f}, and those nearest the seed {spared['distance']:,.2f}."
    )
    if spared[name] <= spared[["degree", "distance"]].max():
        return f"{verdict} It did not beat those simple rules, so doubt its choice of accounts."
    return f"{verdict} It beat those simple rules."


def _outside_note(spread: Spread | None, settings: ContagionSettings) -> str:
    if spread is None or spread.outside is None:
        return ""
    adopters = spread.outside.chance(settings.rounds).sum()
    return (
        f"\n{spread.numbers['outside']:.0%} of past adoptions came from outside the graph. The "
        f"counts include about {adopters:,.1f} such adopters, who come "
        "whatever the seeds, and those whom they reach."
    )


def _simulation_answer(simulation: Simulation) -> str:
    _, rounds, model, reach = simulation
    ends = rounds[rounds["round"] == rounds["round"].max()]
    scope = ", over all topics"
    if len(ends) == 1:
        scope = f" (90% of runs: {ends.lower.item():,.0f} to {ends.upper.item():,.0f})"
    reached = max(ends.reached.sum(), 1e-9)
    mix = ", ".join(
        f"{ends[stance].sum() / reached:.0%} {stance}" for stance in STANCES if ends[stance].any()
    )
    mix = f": {mix}" if mix else ""
    return (
        f"It reaches {reach:,.1f} accounts on average{scope}{mix}. The model: {model_name(model)}."
    )


def _rounds(topics: tuple[pd.DataFrame, ...], place: int) -> View:
    rounds = topics[place]
    x = rounds["round"]
    reached = rounds.reached, rounds.lower, rounds.upper
    traces = forecast(x, *reached, "reached", _REACHED_STYLE, None)
    for style, stance in enumerate(STANCES):
        ends = rounds[stance], rounds[f"{stance}_lower"], rounds[f"{stance}_upper"]
        if rounds[stance].any():
            traces += forecast(x, *ends, stance, style, None)
    return View(chart=chart(traces, "round", "accounts"))


def _intervention_answer(plan: Intervention) -> str:
    doing, does = _VERBS[plan.action]
    outcome = "believe it" if plan.action == "correct" else "are reached"
    if plan.nodes.empty:
        return (
            f"No account is listed: {doing.lower()} one {does} nobody, beyond the noise of the "
            f"runs. As it is, {plan.without:,.1f} {outcome}."
        )
    ours, by_degree, at_random, *_ = plan.effects.itertuples()
    accounts = "this account" if len(plan.nodes) == 1 else f"these {len(plan.nodes)} accounts"
    form = ",.1f" if ours.effect >= 1 else ",.3f"
    return (
        f"{doing} {accounts} now {does} {ours.effect:{form}} accounts ({ours.lower:{form}} to "
        f"{ours.upper:{form}}), where {plan.without:{form}} {outcome} without it. As many "
        f"of the best connected give {by_degree.effect:{form}}, and random ones "
        f"{at_random.effect:{form}}."
    )
