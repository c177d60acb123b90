"""The ways in which a number is said in English."""

import re

_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_POWERS = ((10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_ORDINALS |= {"nine": "ninth", "twelve": "twelfth"}
_MONEY = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
MOST_DIGITS = 12  # a longer number is read digit by digit

NUMBER = re.compile(r"([$£€]?)(\d{1,3}(?:,\d{3})+|\d+)(?:([.:])(\d+))?((?:st|nd|rd|th|'?s)(?![a-z]))?", re.ASCII)


def readings(number: re.Match[str]) -> list[str]:
    """For a match of `NUMBER`, likeliest first.

    >>> readings(NUMBER.match("1905"))[:2], readings(NUMBER.match("21st")), readings(NUMBER.match("$3.50"))[0]
    (['nineteen oh five', 'one thousand nine hundred five'], ['twenty first'], 'three dollars fifty')
    """
    money, whole, point, part, ending = number.groups()
    ways = _whole(whole)
    if ending:
        ways = [_plural(way) if ending.endswith("s") else _ordinal(way) for way in ways[: 1 + (len(whole) > 2)]]
    elif point == ":":
        ways = [f"{ways[0]} {_pair(part)}"] if int(part) else [f"{ways[0]} o'clock", ways[0], f"{ways[0]} hundred"]
    elif money:
        unit, small = _MONEY[money]
        sums = [f"{way} {unit}{'s' * (whole != '1')}" for way in ways]
        if part and int(part):
            rest = _whole(part.lstrip("0"))[0]
            sums = [f"{sums[0]} {rest}", f"{sums[0]} and {rest} {small}", f"{ways[0]} {_pair(part)}"]
        ways = [*sums, f"{ways[0]} point {_digits(part)}" if part else ways[0]]  # the last as in $5 million
    elif part:
        ways = [f"{ways[0]} point {_digits(part)}", f"{ways[0]} {_pair(part)}"]
        ways += [f"point {_digits(part)}"] * (whole == "0")
    return list(dict.fromkeys(ways))


def _whole(written: str) -> list[str]:
    digits = written.replace(",", "")
    singly = [_digits(digits), _digits(digits).replace("zero", "oh")]
    if len(digits) > MOST_DIGITS or digits.startswith("0"):
        return singly
    ways = [_cardinal(int(digits), joint) for joint in ("", "and ")]
    ways += [f"a {way[4:]}" for way in ways if way.startswith("one ")]
    if len(written) in (3, 4) and int(digits) % 1000:  # as a year or a room
        paired = f"{_cardinal(int(digits[:-2]))} {_pair(digits[-2:]) if int(digits[-2:]) else 'hundred'}"
        ways.insert(0 if len(digits) == 4 else 2, paired)
    return ways + singly * (written == digits)


def _cardinal(number: int, joint: str = "") -> str:
    for power, name in _POWERS:
        if number >= power:
            count, rest = divmod(number, power)
            return f"{_cardinal(count, joint)} {name}" + (
                f" {joint * (rest < 100)}{_cardinal(rest, joint)}" if rest else ""
            )
    if number < len(_UNITS):
        return _UNITS[number]
    return _TENS[number // 10] + (f" {_UNITS[number % 10]}" if number % 10 else "")


def _digits(digits: str) -> str:
    return " ".join(_UNITS[int(digit)] for digit in digits)


def _pair(digits: str) -> str:
    """Minutes, cents or the end of a year."""
    return _cardinal(int(digits)) if len(digits) == 2 and digits[0] != "0" else _digits(digits).replace("zero", "oh")


def _ordinal(words: str) -> str:
    *first, last = words.split()
    return " ".join([*first, _ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])


def _plural(words: str) -> str:
    return re.sub("y$", "ie", words) + "s"
