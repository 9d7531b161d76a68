"""New events for a run, without retraining."""

from spreadcast.pipeline.command import Changes, Outcome, RunFolder, command, run_script
from spreadcast.pipeline.ingest import Events, describe_reading
from spreadcast.tables.settings import ReadSettings


@command(reading=(ReadSettings, "source target time cascade time_format timezone encoding"))
def update(path: RunFolder, events: Events, *, reading: Changes) -> Outcome:
    """Take in new events and users. Predictions use them at once; overlap is counted once.

    Example: spreadcast update reposts today.csv
    """
    from spreadcast.graphs.merging import read_update
    from spreadcast.pipeline.run_directory import Run
    from spreadcast.pipeline.stored_cascades import store_own_cascades
    from spreadcast.pipeline.stored_events import load_graph, store_update
    from spreadcast.tables.shelf import NO_SHELF

    with Run.edit(path) as run:
        before = load_graph(run, latest=True, shelf=NO_SHELF)
        graph = read_update(before, str(events), reading)
        found, new_nodes = graph.reading["update"], len(graph.ids) - len(before.ids)
        if found["added"]:
            store_update(run, graph)
        if run.has("cascades") and found["added"] + found["already_known"]:
            store_own_cascades(run, events, found, add=True)
    text = (
        f"{describe_reading(found)}\nAdded {found['added']:,} events and {new_nodes:,} nodes; "
        f"{found['already_known']:,} events were already there. The run has {len(graph):,}."
    )
    document = {
        "events": len(graph),
        "nodes": len(graph.ids),
        "first": graph.time[0],
        "last": graph.time[-1],
        "new_nodes": new_nodes,
        **{key: found[key] for key in ("added", "already_known", "dropped")},
    }
    return Outcome(text, document)


if __name__ == "__main__":
    run_script(update)
