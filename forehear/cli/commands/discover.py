import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from forehear.cli import options


class EventName(StrEnum):
    """The choices of `--event`."""

    accent = "accent"
    boundary = "boundary"


def discover(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", readable=False, help="Recordings, or folders. TextGrids are optional."),
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="PLOT.svg", help="Draw each cluster's contour.")
    ] = None,
    clusters: Annotated[
        list[int] | None,
        typer.Option(
            min=2, max=400, metavar="N", help="How many; repeat it to try several. Default: 6, 12, 24 and 48."
        ),
    ] = None,
    event: Annotated[EventName, typer.Option(help="Which categories to look for.")] = EventName.accent,
    as_json: Annotated[bool, typer.Option("--json", help="Print every cluster and its members as JSON.")] = False,
    config: options.Config = None,
    force: options.Force = False,
) -> None:
    """Cluster syllables, to find the categories of accent or boundary in speech."""
    from forehear.config.settings import load_settings
    from forehear.io.results.overwriting import protect
    from forehear.io.results.products import PLOT
    from forehear.io.store.stored import write_atomically
    from forehear.offline.speech import discovery, discovery_plot
    from forehear.terminal import printable

    settings = load_settings(config)
    if out:
        protect(out, PLOT, [*paths, config], settings, force=force)
    found = discovery.discover(paths, settings.speech, event.value, clusters or discovery.COUNTS)
    if out:
        write_atomically(out, discovery_plot.plot(found).encode())
    if as_json:
        print(json.dumps(asdict(found)))
        return
    print(found.headline)
    for count, accuracy in found.accuracy.items():
        print(f"{count:4} clusters: classification accuracy {accuracy:.1%}")
    for number, cluster in enumerate(found.clusters, 1):
        print(f"cluster {number:3}: {len(cluster.members):6} syllables  {printable(cluster.make_up)}".rstrip())
