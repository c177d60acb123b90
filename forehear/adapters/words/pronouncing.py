"""How a written word may sound, in ARPAbet: from a dictionary, else from its parts, else from its letters."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import islice, product

from forehear.adapters.words.numbers import NUMBER, readings

Dictionary = Mapping[str, Sequence[str]]  # each word's pronunciations, with spaces between the phones

MOST_WAYS = 12  # for one word
LONG = 6  # letters, from which a known word may also be said as it is spelt, as names and rare words often are
SHORTEST_STEM = 4  # letters; shorter words turn up inside others by chance

_SAID_AS = {
    **{"&": ["and"], "+": ["plus"], "=": ["equals"], "@": ["at"], "%": ["percent"], "°": ["degrees"]},
    **{"dr": ["doctor", "drive"], "st": ["saint", "street"], "vs": ["versus"], "kg": ["kilograms"]},
    **{"km": ["kilometers"], "cm": ["centimeters"], "mph": ["miles per hour"], "prof": ["professor"]},
}
_PARTS = re.compile(rf"{NUMBER.pattern}|[a-z]+(?:'[a-z]+)*|[&+=@%°]", re.ASCII)
_PLAIN = str.maketrans({"’": "'", "‘": "'", "´": "'", "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l"})

# Spellings and their phones. The first that fits is taken.
_OPEN = "(?=[^aeiouy](e[sd]?$|ing$))"  # before a silent e, where a vowel says its name
_RULES = (
    "tion=SH AH N,sion=ZH AH N,[ct]ious=SH AH S,ous$=AH S,ture=CH ER,ough=OW,igh=AY,tch=CH,sch=SH,ch=CH,sh=SH,"
    "th=TH,ph=F,wh=W,^kn=N,^wr=R,gh=G,ck=K,ng=NG,qu=K W,dg=JH,zh=ZH,c(?=[eiy])=S,g(?=[ey])=JH,^x=Z,x=K S,"
    "(?<=[^aeiouy])le$=AH L,(?<=[td])ed$=IH D,(?<=[pkfsh])ed$=T,ed$=D,(?<=[sxzhcg])es$=IH Z,(?<=[ptkf])e?s$=S,"
    "ss=S,e?s$=Z,(?<=..[^aeiou])e$=,ee|ea|ie|ey$=IY,oo|ew|ue=UW,ou=AW,oa|ow=OW,oi|oy=OY,ai|ay|ei|ey=EY,au|aw=AO,"
    f"ar=AA R,or=AO R,[eiu]r(?![aiouy])=ER,a{_OPEN}=EY,e{_OPEN}=IY,[iy]{_OPEN}=AY,o{_OPEN}=OW,u{_OPEN}=UW,"
    "a$=AH,o$=OW,u$=UW,[eiy]$|i(?=[aou])=IY,y(?=[aeiou])=Y,a=AE,e=EH,[iy]=IH,o=AA,u=AH,"
    "c+|k+|q=K,h$=,h=HH,j=JH,b+=B,d+=D,f+=F,g+=G,l+=L,m+=M,n+=N,p+=P,r+=R,s=S,t+=T,v+=V,w=W,z+=Z,.="
)
_SPELLINGS = [(re.compile(rule.rpartition("=")[0]), rule.rpartition("=")[2]) for rule in _RULES.split(",")]
_CONTINENTAL = {"AE": "AA", "IH": "IY", "AA": "OW", "AH": "UW"}  # the vowels of most foreign names
_VOWEL = re.compile(r"\b[AEIOU]\w")


def parts(text: str) -> list[re.Match[str]]:
    """The numbers, signs and runs of Latin letters in a written word."""
    letters = unicodedata.normalize("NFKD", text.lower().translate(_PLAIN))
    return list(_PARTS.finditer("".join(letter for letter in letters if not unicodedata.combining(letter))))


def pronounce(text: str, dictionary: Dictionary) -> tuple[str, ...]:
    """The ways to say a word as it is written, punctuation and all. One in another alphabet has none.

    >>> pronounce("2-blick,", {"two": ["T UW"]})[0]
    'T UW B L IH K'
    """
    ways = []
    for part in parts(text):
        if number := NUMBER.fullmatch(part[0]):
            ways.append([_phrase(words, dictionary) for words in readings(number)])
        else:
            ways.append(_word(part[0], text.isupper(), dictionary))
    joined = (" ".join(" ".join(way).split()) for way in islice(product(*ways), MOST_WAYS))
    return tuple(dict.fromkeys(filter(None, joined)))


def _phrase(words: str, dictionary: Dictionary) -> str:
    return " ".join((dictionary.get(word) or [_guess(word, dictionary)])[0] for word in words.split())


def _word(word: str, capitals: bool, dictionary: Dictionary) -> list[str]:
    ways = [*(_phrase(words, dictionary) for words in _SAID_AS.get(word, ())), *dictionary.get(word, ())]
    if ways and len(word) < LONG:
        return ways
    if not ways and len(word) <= 6 and (capitals or not re.search("[aeiouy]", word)):
        ways.append(" ".join("EY" if letter == "a" else _phrase(letter, dictionary) for letter in word))
    spelt = _spelt(word)
    return [*ways, _guess(word, dictionary), spelt, _VOWEL.sub(lambda v: _CONTINENTAL.get(v[0], v[0]), spelt)]


def _guess(word: str, dictionary: Dictionary) -> str:
    """The longest known word at its start or its end, and the rest by the same means."""
    for size in range(len(word), SHORTEST_STEM - 1, -1):
        if known := dictionary.get(word[:size]):
            rest = _guess(word[size:], dictionary) if len(word) - size >= SHORTEST_STEM else _spelt(word, size)
            return f"{known[0]} {rest}"
        if known := dictionary.get(word[-size:]):
            return f"{_guess(word[:-size], dictionary)} {known[0]}"
    return _spelt(word)


def _spelt(word: str, place: int = 0) -> str:
    phones = []
    while place < len(word):
        place, sound = next((found.end(), sound) for rule, sound in _SPELLINGS if (found := rule.match(word, place)))
        phones.append(sound)
    return " ".join(phones)
