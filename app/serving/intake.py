"""Taking a server's inbox into its run. It is a process of its own, so the server stays small.

Usage: python -m spreadcast.serving.intake RUN
"""

import sys
from pathlib import Path

from spreadcast.core.errors import InputError
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.store.directory import RunDirectory


def take_in_inbox(path: Path) -> None:
    with RunDirectory.edit(path) as run:
        pipeline = LinkPipeline(run)  # as every writer does
        if not run.record("tail"):  # it was merged, and the server is to find the new index built
            pipeline.forecast().pairs.outlook.favourites  # noqa: B018


if __name__ == "__main__":
    try:
        take_in_inbox(Path(sys.argv[1]))
    except (InputError, OSError) as error:
        sys.exit(str(error))
