"""The lines of a script that are still to be read well."""

from collections.abc import Iterator

from forehear.messages import Line, Message
from forehear.script import Script

MOST_LISTED = 50


class Retakes:
    """Give it every message of a stream. One good reading of a line is enough."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._verdicts: dict[int, Line] = {}

    def add(self, message: Message) -> None:
        """Take note of a verdict, and pass over any other message."""
        if isinstance(message, Line) and not ((earlier := self._verdicts.get(message.number)) and earlier.ok):
            self._verdicts[message.number] = message

    def summary(self) -> Iterator[str]:
        """Lines for the log. What comes before the first line that was read, or after the last, is only counted."""
        if not (verdicts := self._verdicts):
            yield "no line of the script was heard"
            return
        first, last = min(verdicts), max(verdicts)
        reached = [line for line in self._script.lines if first <= line.number <= last]
        again = [line for line in reached if line.number not in verdicts or not verdicts[line.number].ok]
        rest = len(self._script.lines) - len(reached)
        counts = f"lines: {len(reached) - len(again)} good, {len(again)} to read again"
        yield f"{counts}, {rest} not reached" if rest else counts
        for line in again[:MOST_LISTED]:
            problems = verdicts[line.number].problems if line.number in verdicts else ["not read"]
            yield f"read line {line.number} again ({'; '.join(problems)}): {line.text[:60]}"
        if len(again) > MOST_LISTED:
            yield f"and the lines {', '.join(str(line.number) for line in again[MOST_LISTED:])}"
