import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from forehear.cli import options
from forehear.errors import InputError

if TYPE_CHECKING:
    from forehear.offline.digest.passages import Digest

log = logging.getLogger(__name__)


class MethodName(StrEnum):
    """The choices of `--method`."""

    compress = "compress"
    coverage = "coverage"
    mmr = "mmr"


class ValueName(StrEnum):
    """The choices of `--value`."""

    frequency = "frequency"
    surprise = "surprise"


def digest(
    path: Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="MIDI, audio, a chart or a take.")],
    seconds: Annotated[float, typer.Option(metavar="S", help="The most that the digest may last.")] = 60,
    out: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT", help="Write the passages as MIDI or audio.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the passages as JSON.")] = False,
    value: Annotated[
        ValueName | None, typer.Option(case_sensitive=False, help="Keep what is typical (the default) or unexpected.")
    ] = None,
    method: Annotated[
        MethodName, typer.Option(case_sensitive=False, help="compress may cut inside chunks; mmr is the baseline.")
    ] = MethodName.compress,
    shortest: Annotated[
        float | None, typer.Option(metavar="S", help="The least that a passage lasts. Default: 3.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Prove the best digest, however long that takes.")] = False,
    mark: Annotated[
        list[str] | None,
        typer.Option(metavar="FROM-TO", help="Learn from this passage, such as 1:20-1:45. Repeatable."),
    ] = None,
    marks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Learn from Audacity labels, or a TextGrid's tier 'marks'.")
    ] = None,
    save_weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep what the marks taught.")] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Use what earlier marks taught.")] = None,
    words: Annotated[
        Path | None, typer.Option(metavar="FILE.TextGrid", help="A recording's words, to cover in place of syllables.")
    ] = None,
    piece: Annotated[str | None, typer.Option(metavar="NAME", help="One piece of a file that holds several.")] = None,
    mode: options.Mode = None,
    style: options.Style = None,
    clock: options.Clock = False,
    config: options.Config = None,
    force: options.Force = False,
) -> None:
    """Find the passages that stand for a long performance."""
    import json

    from forehear.config.settings import load_settings
    from forehear.io import files
    from forehear.io.formats.marks import parse_mark, read_marks
    from forehear.io.results.overwriting import protect
    from forehear.offline.analysis.result import hear
    from forehear.offline.digest import learning, passages, values, writing

    passages.check_lengths(seconds, shortest)
    marked = [*map(parse_mark, mark or ()), *(read_marks(marks) if marks else ())]
    if sum(map(bool, (value, marked, weights))) > 1:
        raise InputError("--value, --weights and marks each say what is worth keeping; give only one of them")
    if save_weights and not marked:
        raise InputError("--save-weights needs passages to learn from; give --mark or --marks")
    learned = values.Weights.load(weights) if weights else None
    settings = load_settings(config, {"mode": mode and mode.value, "style": style})
    inputs = [path, words, marks, weights, config]
    if save_weights:
        protect(save_weights, values.PRODUCT, inputs, settings, force=force)
    if out and (path.suffix.lower() in files.SUFFIXES or path.is_dir()):  # `hear` says what is wrong with the rest
        protect(out, writing.product_of(files.expand([path])[0]), inputs, settings, force=force)

    if not any(map(files.is_take, files.expand([path]))):  # a take would be heard again for any change of settings
        settings = settings.changed({"metre": {"track_beat": False}})  # no digest depends on the beat
    result = hear(path, settings, clock=clock, words=words, piece=piece)
    if marked:
        learned = learning.learn_digest([(result, marked)])
        if save_weights:
            learned.save(save_weights, force=force)
            if learned.kind == "words":
                log.info("%s: holds every pair of words that was said, so share it with care", save_weights)
    worth: passages.Value = "surprise" if value == ValueName.surprise else "frequency"
    found = passages.digest(
        result, seconds, method=method.value, value=learned or worth, shortest=shortest, exact=exact
    )
    if not found.segments:
        cause = "no passage is both long enough and short enough" if result.rows else "nothing to hear"
        log.warning("%s: %s%s", path, cause, f", so {out} is not written" if out else "")
    elif out:
        found.save(out, force=force)
    if as_json:
        print(json.dumps(found.to_dict()))
    elif found.segments:
        _print(found)


def _print(found: "Digest") -> None:
    import textwrap
    from itertools import groupby

    from forehear.io.names import event_name
    from forehear.io.results.tables import clock_text
    from forehear.terminal import printable

    print("     from        to  seconds  heard")
    for t, end, heard in found.segments:
        if found.result.mode != "speech":
            heard = [event_name(row.event) for row in found.result.rows if t <= row.event.t < end]
        changes = textwrap.shorten(" ".join(token for token, _ in groupby(heard)), 88, placeholder=" ...")
        print(f"{clock_text(t):>9} {clock_text(end):>9} {end - t:8.1f}  {printable(changes)}")
    count = len(found.segments)
    print(
        f"{count} passage{'s' * (count > 1)}, {found.seconds:.1f} s out of {clock_text(found.result.end).strip()}, "
        f"covering {found.coverage:.0%}{' (proven best)' * found.optimal}"
    )
