"""What a chart says besides its chords: fields such as `Key: G`, and the names of sections."""

import re
from collections.abc import Iterable, Iterator

from forehear.io.formats.chart.signs import BAR_LINE, COUNT, Row
from forehear.io.formats.notation import Family, families

_USED = {
    "key": "key|key change|new key|tonart|tonalit[àaé]|tonalidad|tono|tom",
    "tempo": "tempo|bpm",
    "time": "time|time ?sig(?:nature)?|met(?:er|re)|takt",
    "form": "form|(?:song )?(?:structure|order)|arrangement|sequence|flow|road ?map|ablauf",
    "capo": "capo|kapo|capotraste|cejilla",
}
_UNUSED = (
    r"title|composer|artist|author|album|style|feel|(?:\w+ )?tuning|strum(?:ming)?(?: pattern)?"
    r"|chords used(?= ?: *\S)|notes?|original key|(?:\w+ ){0,3}by|by|scale|range"
)
_NAMED = re.compile(rf"({'|'.join(_USED.values())}|{_UNUSED}) ?[:=](.*)", re.IGNORECASE)
_ASSIGNED = re.compile(r"([^\W\d][\w -]{0,40})=(?![^|]*\|)(.*)")
_BARE = re.compile(
    r"""(key)[ ](?:(?:of|is|change[ ]to)[ ])?((?:[A-H]|do|re|mi|fa|sol|la|si)[#b♯♭]?m?(?![^\W\d]).*)
      | (capo)[ ](.*) | (form)[ ]((?-i:[A-H][A-H0-9' -]+))
      | (tempo|bpm)[ ](.{0,20}[0-9].*) | ()([0-9.]{2,6}[ ]?bpm\b.*|[♩♪𝅗𝅥]{1,2}\.?[ ]?=.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_NEXT_FIELD = re.compile(rf"(?<=[\s,;|])(?<!time )(?<!original )(?=(?:key|tempo|bpm|{_USED['time']}|capo) ?[:=])", re.I)
# Among other things a field must show itself by its value too, or `one more time: go` would be one.
_INNER_FIELD = re.compile(
    r"""(?<![^\s,;|(\[])(?<!original[ ])
        (?:(?:tempo|bpm)[ ]?[:=][ ]?[0-9♩]|time[ ]?[:=][ ]?[0-9]+/|key[ ]?[:=][ ]?(?-i:[A-H])
          |[0-9]{2,3}[ ]?bpm\b|♩\.?[ ]?=)""",
    re.IGNORECASE | re.VERBOSE,
)
_VALUE_END = re.compile(r"(?<!^C)\||[,;] (?![^()]{0,40}\))|\]")
_SIGNATURE = re.compile(r"[0-9]{1,2}/(?:2|4|8|16)")

_KINDS = {
    "prechorus": r"pr[eé][- ]?(?:chorus|coro|refr(?:ain|ão))",
    "postchorus": r"post[- ]?chorus",
    "chorus": "chorus|refrain|refrão|refrein|refren|ref|coro|estribillo|ritornello|припев",
    "verse": "verse|vers|verso|strophe|strofa|estrofa|couplet|куплет",
    "bridge": "bridge|middle (?:8|eight)|puente|ponte|pont",
    "intro": "intro|introduction|introdução|introducción|vorspiel",
    "interlude": "interlude|zwischenspiel",
    **{kind: kind for kind in ("solo", "instrumental", "outro", "ending", "tag", "turnaround", "hook", "vamp")},
}
_KIND = "|".join(_KINDS.values())
_ORDINALS = {"first": 1, "second": 2, "third": 3, "one": 1, "two": 2, "three": 3, "i": 1, "ii": 2, "iii": 3}
_MENTION = re.compile(
    rf"(?:\b(first|second|third|[0-9](?=st|nd|rd|th|\.))\S* )?(?<![^\W\d])({_KIND})(?![^\W\d])"
    r"(?: ?([0-9]+|one|two|three|i{1,3})\b)?",
    re.IGNORECASE,
)
_BEFORE = (
    r"(?:repeat|final|last|first|second|third|[0-9](?:st|nd|rd|th|\.)|double|half|guitar|piano|bass|instrumental) "
)
_AFTER = r"(?: ?(?:[0-9]|one|two|three|[IV]{1,3})(?= *(?:[:|()\]*=]|- |x[0-9]|$)))"


def _label(number: str) -> re.Pattern[str]:
    worded = (
        rf"(?:{_BEFORE}){{0,2}}(?:{_KIND})(?:{_AFTER}|{number})?(?: again| reprise| (?:to|and) fade| out)?(?![\w'])"
    )
    worded += (
        r"|(?:(?:part|section|teil) (?-i:[A-H])[0-9']?|(?-i:[A-H])[ -](?:section|part|teil))(?= *(?:[:|()]|x[0-9]|$))"
    )
    worded = f"(?:{worded})"
    return re.compile(
        rf"(?:\[[^\[\]|]{{1,60}}\]|\({worded}[^()]{{0,40}}\)|[*_=~<-]{{0,20}} ?(?P<worded>{worded})\.?(?: ?[*_=~>-]+)?"
        rf"|[^\W_][\w' -]{{0,30}}(?: ?\([^()]{{1,30}}\))?(?::(?=\s|$)|=))(?::(?!\|)|:(?=\| )| ?=)?",
        re.IGNORECASE,
    )


_LABEL, _LABEL_AMONG_NUMBERS = _label(r" ?[0-9](?![x/])"), _label("(?!)")
_COLON_LABEL = re.compile(r"[^\W_][\w' -]{0,30}:(?=\s|$)")


def with_fields(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows without their comments, and with each field a row of its own."""
    for row in rows:
        if row.kind not in ("text", "comment"):
            yield row
            continue
        text = _uncommented(row.text)
        inner = None if _field(text) else _INNER_FIELD.search(text)
        if inner and (head := text[: inner.start()].rstrip(" ,;([-")):
            yield Row(row.line, row.kind, head + "]" * (head.count("[") > head.count("]")))
        if inner or _field(text):
            for part in _NEXT_FIELD.split(text[inner.start() if inner else 0 :]):
                yield from _fields(Row(row.line, row.kind, part.strip()))
        elif text:
            yield Row(row.line, row.kind, text)


def _uncommented(line: str) -> str:
    """The # in `| F # | G |` starts no comment, and neither does that of `#4dim`."""
    comment = re.search(r"(?:^|\s)#(?:\s.*|$)|^#(?!(?:[1245]|[ivIV]{1,2})(?:dim|[mo°ø])[0-9b]*(?!\w)).*", line)
    if comment and not (re.search(r"\b[A-G]$", line[: comment.start()]) and "|" in comment[0]):
        return line[: comment.start()].strip()
    return line


def _field(text: str) -> tuple[str, str] | None:
    found = _NAMED.fullmatch(text) or _BARE.fullmatch(text)
    if not found and (found := _ASSIGNED.fullmatch(text)) and _is_section(found[1].strip(), found[2]):
        return None
    if not found:
        return None
    called, value = [group for group in found.groups() if group is not None]
    called = re.sub(r"[\s_-]+", " ", called).strip() or "tempo"
    name = next((name for name, said in _USED.items() if re.fullmatch(said, called, re.IGNORECASE)), "")
    return "" if name == "time" and re.fullmatch(r"\D{4,}", value.strip()) else name, value


def _is_section(name: str, value: str) -> bool:
    """`A = C` and `Head = C G` are sections, and `KeySig = Eb` is not."""
    words = re.findall(r"[^\s,–-]+", COUNT.sub("", value))
    if len(words) > 1 and all(families(word) - {"Nashville numbers"} for word in words):
        return True
    return bool(re.fullmatch(rf"(?:[A-Z]|{_KIND})[ 0-9']*", name, re.IGNORECASE))


def _fields(row: Row) -> Iterator[Row]:
    """A field, and what follows its value: the bars of `Tempo: 60 | C |`, or the rest of `Key: G, 3/4, 90 bpm`."""
    name, value = _field(row.text) or ("", "")
    value, rest = value.strip(" \t\"'").removeprefix("["), ""
    if "(" not in value:  # the field itself may be in brackets
        value = value.replace(")", "]")
    if name in ("key", "tempo", "time") and (end := _VALUE_END.search(value)):
        value, rest = value[: end.start()], value[end.start() :].lstrip(",;)] ")
    if name == "key" and (end := re.search(r"[\s(-](?=[0-9]|capo)", value[:200], re.IGNORECASE)):
        value, rest = value[: end.start()].rstrip(" (-"), f"{value[end.end() :].rstrip(')')}, {rest}"
    yield Row(row.line, "field", name, value.strip(" \t\"',;|"))
    cells = [cell.strip(" :") for cell in re.split(r"\||[,;] |\s\s", rest) if cell.strip(" :,;\t").split()]
    if cells and BAR_LINE.search(rest) and families(cells[0].split()[0]) and not _SIGNATURE.fullmatch(cells[0]):
        yield Row(row.line, row.kind, rest)
        return
    for cell in cells:
        if found := ("time", cell) if _SIGNATURE.fullmatch(cell) else _field(cell):
            yield Row(row.line, "field", found[0], found[1].strip())


def split_label(line: str, family: Family) -> tuple[str, str]:
    """What may be a section's name, with its count, and the rest of the line."""
    label = (_LABEL_AMONG_NUMBERS if family == "Nashville numbers" else _LABEL).match(line)
    if not label:
        return "", line
    end = label.end()
    if label["worded"] and (longer := _COLON_LABEL.match(line)) and longer.end() > end:
        end = longer.end()
    place = len(line) - len(line[end:].lstrip())
    if count := COUNT.match(line, place):
        end = count.end() + line.startswith(":", count.end())
    return line[:end], line[end:].strip()


def mentions(text: str) -> list[tuple[str, str]]:
    """The kind and number of each section that a text names: `2nd Refrain` gives ("chorus", "2")."""
    found = []
    for mention in _MENTION.finditer(COUNT.sub(" ", text)):
        kind = next((kind for kind, said in _KINDS.items() if re.fullmatch(said, mention[2], re.IGNORECASE)), "")
        number = (mention[1] or mention[3] or "").lower()
        found.append((kind, str(_ORDINALS.get(number, number))))
    return found
