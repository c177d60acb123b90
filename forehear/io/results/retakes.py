"""The lines of a script that are still to be read well."""

from collections.abc import Iterator

from forehear.messages import Line, Message
from forehear.script import Script, ScriptLine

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
        """Lines for the log."""
        yield f"lines: {self.counts()}" if self._verdicts else self.counts()
        yield from (text for _, text in self.entries())

    def counts(self) -> str:
        """What comes before the first line that was read, or after the last, is only counted."""
        if not self._verdicts:
            return "no line of the script was heard"
        reached, again = len(self._reached()), len(self._again())
        counts, rest = f"{reached - again} good, {again} to read again", len(self._script.lines) - reached
        return f"{counts}, {rest} not reached" if rest else counts

    def entries(self) -> Iterator[tuple[int, str]]:
        """What is to be read again, each entry with the number of its first line."""
        again = self._again()
        for line in again[:MOST_LISTED]:
            problems = self._verdicts[line.number].problems if line.number in self._verdicts else ["not read"]
            yield line.number, f"read line {line.number} again ({'; '.join(problems)}): {line.text[:60]}"
        if rest := [line.number for line in again[MOST_LISTED:]]:
            yield rest[0], f"and the lines {', '.join(map(str, rest))}"

    def _reached(self) -> list[ScriptLine]:
        first, last = min(self._verdicts, default=0), max(self._verdicts, default=-1)
        return [line for line in self._script.lines if first <= line.number <= last]

    def _again(self) -> list[ScriptLine]:
        good = {number for number, verdict in self._verdicts.items() if verdict.ok}
        return [line for line in self._reached() if line.number not in good]
