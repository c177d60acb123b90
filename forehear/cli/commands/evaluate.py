import json
from typing import Annotated

import typer

from forehear.cli import options
from forehear.errors import InputError


def evaluate(
    paths: options.Corpus,
    preset: options.Preset = "default",
    folds: options.Folds = 10,
    mode: options.Mode = None,
    clock: options.Clock = False,
    config: options.Config = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    events: Annotated[bool, typer.Option("--events", help="Print JSON with the surprise of every event.")] = False,
    tagger: options.Tagger = None,
    cluster: options.Cluster = None,
) -> None:
    """Measure by cross-validation how well a preset predicts some music."""
    from forehear.config.settings import load_settings

    settings = load_settings(config, {"mode": mode and mode.value})
    if tagger := options.tagger_for(paths, tagger, mode):
        if cluster is not None:
            raise InputError("a tagger is evaluated on this machine only; leave out --cluster")
        from forehear.offline.speech.tagger import evaluate_tagger

        print(json.dumps(evaluate_tagger(paths, folds, tagger.value, settings.speech), indent=None if as_json else 2))
        return
    from forehear.config.preset import load_preset
    from forehear.offline import evaluate as evaluation
    from forehear.offline.corpus import read_pieces
    from forehear.offline.executor import executor_at

    with executor_at(cluster) as executor:
        pieces = read_pieces(paths, settings, clock=clock)
        result = evaluation.evaluate(pieces, load_preset(preset, pieces[0].mode), folds, executor).to_dict(
            events=events
        )
    if as_json or events:
        print(json.dumps(result))
        return
    from forehear.terminal import printable

    print("  bits  events  piece")
    for piece in result["pieces"]:
        name = printable(piece["id"])
        print(f"{piece['bits_per_event']:6.3f}  {piece['events']:6}  {name}")
    print(f"{result['bits_per_event']:6.3f}  bits an event\n{result['mean_of_pieces']:6.3f}  mean of the pieces")
