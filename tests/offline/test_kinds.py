"""Guesses, colours and the names of events in tables, frames, TextGrids and takes."""

import csv
import io
import json

import pytest

from forehear.io.formats.textgrid import read_textgrid, render
from forehear.io.records import message_of
from forehear.io.results import tables
from forehear.io.takes.messages import recorded_messages
from forehear.messages import KINDS
from forehear.offline.analysis.frames import to_frame
from tests.support.records import chunk, colour, event, guess, labels

SAID = {"key": "F#:min", "expected": [("Db:7", 0.75)]}
RECORDS = [
    guess(0.0),
    event(0, "Gb:min", name="F#m", numeral="i", **SAID),
    colour(0, "F#m9"),
    event(1, "G:special", name="F/G", numeral="VII", echo=0.0, echo_shift=2, **SAID),
    labels(0, tonal_centre=6),
    labels(1),
    chunk(0, 1),
]
MESSAGES = [message_of(record) for record in RECORDS]
RELEASED_COLUMNS = (
    "stream,seq,t,end,t_known,symbol,surprise,entropy,stm_surprise,ltm_surprise,level,chunk_start,next,next_entropy,"
    "root,type,pitches,bass,confidence,colour_surprise,held,pitch,timing_surprise,distribution,accent,accent_strength,"
    "boundary,boundary_strength,tonal_centre,accent_type,boundary_type,painte,duration_z,measures,word,word_accent,"
    "word_boundary,"
)


def test_the_table_has_names_numerals_keys_colours_and_what_was_expected():
    _, heading, *lines, _ = tables.as_table(MESSAGES)
    assert [" ".join(line.split()) for line in lines] == [
        "0 0:00.00 F#m i 3.50 ## 4.25 C#7 75% key F# minor, in F#",
        "0:00.50 F#m9",
        "1 0:01.00 F/G VII 3.50 ## 4.25 C#7 75% as at 0:00.00 +2",
    ]
    assert [heading.index(word) for word in ("numeral", "level", "expected")] == [*map(lines[2].index, "V#C")]


def test_csv_keeps_its_released_columns_in_place_and_adds_the_new():
    assert tables.CSV_HEADER.startswith(RELEASED_COLUMNS)
    first, second = csv.DictReader(io.StringIO(tables.CSV_HEADER + "".join(tables.as_csv(MESSAGES))))
    assert (first["name"], first["key"], json.loads(first["colours"])) == ("F#m", "F#:min", [[0.5, "F#m9"]])
    assert (json.loads(second["expected"]), second["echo_shift"], second["colours"]) == ([["Db:7", 0.75]], "2", "")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_frame(kind):
    pytest.importorskip("pandas")
    assert to_frame(MESSAGES, kind).t.tolist() == [record["t"] for record in RECORDS if record["kind"] == kind]


def test_a_textgrid_has_the_symbols_as_before_and_the_names_last(tmp_path):
    (path := tmp_path / "a.TextGrid").write_text(render(MESSAGES, 2), "utf-8")
    first, *_, last = read_textgrid(path)
    assert [span.text for span in first.spans] == ["Gb:min", "G:special"]
    assert (last.name, [span.text for span in last.spans]) == ("names", ["F#m", "F#m9", "F/G"])


def test_a_take_gives_back_every_kind_that_it_recorded(tmp_path):
    (tmp_path / "messages.jsonl").write_text("".join(tables.as_jsonl(MESSAGES)))
    assert recorded_messages(tmp_path) == MESSAGES
