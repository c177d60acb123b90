import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from forehear.cli import options
from forehear.errors import InputError


def train(
    paths: options.Corpus,
    out: Annotated[Path, typer.Option("-o", "--output", metavar="STYLE", help="The file to write.")],
    preset: options.Preset = "default",
    mode: options.Mode = None,
    clock: options.Clock = False,
    config: options.Config = None,
    prune: Annotated[
        int | None,
        typer.Option(
            min=1, max=1000, metavar="N", help="Keep only what N pieces share. Default: 4, or less for under 10 pieces."
        ),
    ] = None,
    absolute: Annotated[
        bool, typer.Option("--absolute", help="Learn which keys and registers the music favours, too.")
    ] = False,
    labeller: Annotated[
        bool, typer.Option("--labeller", help="Train a chord labeller instead, from MIDI files with labels.")
    ] = False,
    tagger: options.Tagger = None,
    force: options.Force = False,
) -> None:
    """Learn a style from music, to give to --style."""
    from forehear.config.settings import load_settings
    from forehear.io.results.overwriting import protect
    from forehear.io.results.products import stored_as
    from forehear.terminal import printable

    tagger = options.tagger_for(paths, tagger, mode) if not labeller else tagger
    if labeller and tagger:
        raise InputError("give --labeller or --tagger, not both")
    settings = load_settings(config, {"mode": mode and mode.value})
    product = stored_as("labeller" if labeller else "tagger" if tagger else "style")
    protect(out, product, [*paths, config, preset], settings, force=force)
    if labeller:
        from forehear.offline.training.labeller import train_labeller

        train_labeller(paths, out)
    elif tagger:
        from forehear.offline.speech.tagger import train_tagger

        print(json.dumps(train_tagger(paths, out, tagger.value, settings.speech), indent=2))
    else:
        from forehear.config.preset import load_preset
        from forehear.io.store.styles import save_style
        from forehear.offline.corpus import Corpus, read_pieces
        from forehear.offline.training import sharing
        from forehear.offline.training import style as training

        corpus = Corpus.from_pieces(read_pieces(paths, settings, clock=clock))
        chosen = load_preset(preset, corpus.kind)
        fewest = prune or sharing.usual_pruning(len(corpus), chosen)
        save_style(out, training.train(corpus, chosen, fewest=fewest, absolute=absolute))
        sizes = f"{len(corpus):,} piece{'s' * (len(corpus) > 1)} and {len(corpus.events):,} events"
        print(f"{printable(str(out))}: a style for {corpus.kind} from {sizes}")
        logging.getLogger(__name__).info("%s: %s", out, sharing.contents(len(corpus), chosen, fewest))
