"""Chords in brackets among the words, as in `[G]Morning [C]comes`, and the section letters that look like them."""

import re
from collections.abc import Iterator

from forehear.errors import InputError
from forehear.io.formats.chart.headings import mentions, split_label
from forehear.io.formats.chart.signs import ADVICE, COUNT, Row, Sign, chords_in, is_barred, is_music, signs_of
from forehear.io.formats.notation import Family, families

BRACKET = re.compile(r"\[([^\[\]]{0,200})\]")
_MARK = re.compile(r"\[([A-H])[1-4]?'*\](?![^\s|:])")
_PARENTHESIS = re.compile(r"(?<![0-9#])\(([^\s()]{1,20})\)")
_KEPT = re.compile(rf"{BRACKET.pattern}|:?\|+:?|(?<!\S)[%.]++(?!\S)|(?i:{COUNT.pattern})(?=\s*(?:\[|$))", re.VERBOSE)
# Strokes between brackets, or alone in one, are beats and never lead to a bass.
_BEATS = re.compile(r"(?<=[\[\]\s])/++(?=[\s\]])(?![^\[\]]{1,200}\])")


def squared(line: str) -> str:
    """Some songbooks write `(G)Morning (C)comes`."""
    found = [chord for chord in _PARENTHESIS.finditer(line) if chord[1][0].isupper() and _is_named(chord[1])]
    words = re.findall(r"[^\s|]+", _PARENTHESIS.sub(" ", line)) if found else []
    prose = [word for word in words if word.isalpha() and not families(word)]
    if 2 * len(prose) <= len(words) or (len(found) == 1 and found[0].end() == len(line)):
        return line
    return _PARENTHESIS.sub(lambda chord: f"[{chord[1]}]" if _is_named(chord[1]) else chord[0], line)


def _is_named(word: str) -> bool:
    return bool(families(word) & {"letters", "do-re-mi"}) and not re.fullmatch(r"[a-z]+|[AE]h|[GH]o|Hm", word)


def with_bracketed_chords(rows: list[Row], family: Family) -> Iterator[Row]:
    """Each line that has chords in brackets as a row of music, and one of lyrics if it has words."""
    holding = [row for row in rows if row.kind in ("text", "comment") and _chord_brackets(row.text, family)]
    marks = [row for row in holding if _MARK.match(row.text) and _chord_brackets(row.text, family) == 1]
    if len(marks) < len(holding):
        alone = [row for row in marks if _MARK.fullmatch(row.text)]
        marks = [
            row for row in marks if re.match(r"\S+\s*\|", row.text) and is_music(_after_label(row, family), family)
        ]
        marks += alone if len(letters := {row.text[1] for row in alone + marks}) > 1 and _run_from_a(letters) else []
    elif marks and not _name_sections(marks, rows, family):
        marks = []
    inline = {id(row) for row in holding} - {id(row) for row in marks}
    for row in rows:
        if id(row) in inline or (inline and row.kind == "text" and re.search(r"\[[A-H][^\[\]]*\]\w", row.text)):
            yield from _inline(row, family)
        else:
            yield row


def _chord_brackets(line: str, family: Family) -> int:
    return sum(is_music(signs_of(inside, family), family) for inside in BRACKET.findall(line))


def _run_from_a(letters: set[str]) -> bool:
    return "ABCDEFGH".startswith("".join(sorted(letters)))


def _name_sections(marks: list[Row], rows: list[Row], family: Family) -> bool:
    """Whether letters in brackets, each at the start of its line, are rehearsal marks. If not, they are chords."""
    lines = [split_label(row.text, family) for row in rows if row.kind == "text"]
    if not any(_has_chord(rest, family) for _, rest in lines):
        return False
    labels = {label.strip("[]:= ") for label, _ in lines if label}
    letters = {label[0] for label in labels if re.fullmatch(r"[A-Z][0-9']*", label)} | {row.text[1] for row in marks}
    worded = any(mentions(label) for label in labels)
    rests = [_after_label(row, family) for row in marks]
    apart = [is_barred(rest) or not chords_in(rest) for rest in rests]
    if letters - set("ABCDEFGH") or any(row.kind == "field" and row.text == "form" for row in rows):
        return True
    if _run_from_a(letters) and (len(letters) > 1 or worded or not is_music(rests[0], family)):
        return True
    if all(apart) and ("A" in letters or (worded and letters <= set("BC"))):
        return True
    if any(apart) or letters == {"A"}:
        line, letter = marks[0].line, marks[0].text[1]
        raise InputError(f"line {line}: [{letter}] may be a section or a chord; write {letter}: or | {letter} |")
    return False


def _after_label(row: Row, family: Family) -> list[Sign]:
    return signs_of(split_label(row.text, family)[1], family)


def _has_chord(line: str, family: Family) -> bool:
    signs = signs_of(line, family)
    return is_barred(signs) or is_music(signs, family)


def _inline(row: Row, family: Family) -> Iterator[Row]:
    label, text = split_label(row.text, family)
    if mentions(label) and (label.rstrip()[-1] in ":]" or not re.search(r"[^\W\d]{2}", BRACKET.sub("", text))):
        yield Row(row.line, "section", label)
    else:
        text = row.text
    if re.search(r"\[[A-H]", BRACKET.sub("", text)):
        raise InputError(f"line {row.line}: a bracket is never closed")
    text = _BEATS.sub(lambda run: "." * len(run[0]), text)
    bare = BRACKET.sub(lambda bracket: f" {_inside(bracket, family)} ", text)
    if is_music(signs := signs_of(bare, family), family) and not re.search(r"\]\w|\w\[", text):
        outside = chords_in(signs_of(BRACKET.sub(" ", text), family))
        if all(word[0].isupper() and word not in ("A", "I", "Am") for word in outside) or text.count("[") == 1:
            yield Row(row.line, "music", signs=signs)  # no words, as in `[G] C D`
            return
    if row.kind == "comment":
        return
    kept = [_inside(found, family) if found[1] is not None else found[0] for found in _KEPT.finditer(text)]
    # Repeat signs around a sung line do not make it one bar.
    opening = [sign for sign in kept[:1] if sign.endswith("|:")]
    closing = [sign for sign in kept[len(opening) :][-1:] if sign.startswith(":|")]
    middle = kept[len(opening) : len(kept) - len(closing)]
    for part in [kept] if "|" in "".join(middle) else [opening, middle, closing]:
        yield Row(row.line, "music", signs=signs_of(" ".join(part), family))
    yield Row(row.line, "lyric", BRACKET.sub("", text), role="beside chords")


def _inside(bracket: re.Match[str], family: Family) -> str:
    """What a bracket adds to the music. An annotation adds nothing, and a misspelt chord is left to be refused."""
    text = bracket[1].strip()
    if count := COUNT.fullmatch(text.lstrip("*")):
        return count[0]
    signs = signs_of(text, family)
    if text.startswith("*") or not text or mentions(text) or ADVICE.fullmatch(text):
        return ""
    if is_music(signs, family) or not chords_in(signs) or re.match(r"[A-H]\S*$", text):
        return text
    return text if any(families(word) and not word.islower() for word in chords_in(signs)[:1]) else ""
