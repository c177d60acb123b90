from pathlib import Path
from typing import Annotated

import typer

from forehear.cli import options

PUBLISHED = {"chords": "hedges", "melody": "pearce"}


def select(
    paths: options.Corpus,
    out: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="PRESET.toml", help="Default: standard output.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Gives all but the viewpoints. Default: hedges or pearce.")
    ] = None,
    viewpoints: Annotated[
        str, typer.Option(metavar="A,B,...", help="The primitives to link. Default: the published ones.")
    ] = "",
    starts: Annotated[int, typer.Option(min=0, max=1000, help="Random starting systems to try as well.")] = 0,
    threshold: Annotated[float, typer.Option(min=0, help="The effect size that an addition must exceed.")] = 0.005,
    folds: options.Folds = 10,
    mode: options.Mode = None,
    clock: options.Clock = False,
    config: options.Config = None,
    cluster: options.Cluster = None,
    force: options.Force = False,
) -> None:
    """Choose the viewpoints and biases that predict some music best, and write them as a preset."""
    import tomli_w

    from forehear.config.preset import Preset, load_preset
    from forehear.config.settings import load_settings
    from forehear.io.results import seals
    from forehear.io.results.overwriting import protect
    from forehear.io.results.products import PRESET
    from forehear.io.store.stored import write_atomically
    from forehear.offline.corpus import Corpus, read_pieces
    from forehear.offline.executor import executor_at
    from forehear.offline.training import selection

    settings = load_settings(config, {"mode": mode and mode.value})
    if out:
        protect(out, PRESET, [*paths, config, preset], settings, force=force)
    corpus = Corpus.from_pieces(read_pieces(paths, settings, clock=clock))
    name = preset or PUBLISHED.get(corpus.kind)
    base = load_preset(name, corpus.kind) if name else Preset(mode=corpus.kind, viewpoints=("Movement x Length",))
    primitives = viewpoints.replace(",", " ").split()
    with executor_at(cluster) as executor:
        found = selection.select(
            corpus, base, primitives=primitives, folds=folds, starts=starts, threshold=threshold, executor=executor
        )
    text = f"# {found.bits_per_event:.3f} bits an event, by {folds} folds of the {len(corpus)} pieces that chose it.\n"
    text += tomli_w.dumps(found.preset.model_dump(mode="json", exclude_none=True))
    if out:
        write_atomically(out, seals.sealed(f"{text}\n# {seals.PLACE}\n").encode())
    else:
        print(text, end="")
