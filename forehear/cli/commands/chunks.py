from pathlib import Path
from typing import Annotated

import typer


def chunks(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False, help="Chords, in any format.")],
    train: Annotated[
        list[Path] | None,
        typer.Option(metavar="CORPUS", readable=False, help="Learn from this first. Default: the files themselves."),
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="idyot, tonal_chunker, or a preset file.")] = "idyot",
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON for each piece.")] = False,
) -> None:
    """Cut chord sequences into chunks with IDyOT or the Tonal Chunker."""
    import json

    import numpy as np

    from forehear.config.preset import load_preset
    from forehear.config.settings import Settings
    from forehear.offline.corpus import read_pieces
    from forehear.offline.idyot import parse
    from forehear.symbols import NAMES, ROOTS
    from forehear.terminal import printable

    chosen, settings = load_preset(preset, "chords"), Settings(mode="chords")
    pieces = read_pieces(paths, settings)
    parses = parse(read_pieces(train, settings) if train else pieces, pieces, chosen)
    tonal = chosen.idyot and chosen.idyot.centre
    for piece, found in zip(pieces, parses, strict=True):
        names = [NAMES["chords"][symbol] for symbol in piece.symbols]
        if as_json:
            columns = {"tonal_centre" if tonal and key == "label" else key: row for key, row in vars(found).items()}
            print(json.dumps({"id": piece.id, "symbol": names} | {key: row.tolist() for key, row in columns.items()}))
            continue
        print(printable(piece.id))
        firsts = np.flatnonzero(found.chunk_start).tolist()
        for first, last in zip(firsts, [*firsts[1:], len(piece)], strict=True):
            label = "-" if found.label[first] < 0 else ROOTS[found.label[first]] if tonal else found.label[first]
            print(f"{label:>6}  {' '.join(names[first:last])}")
