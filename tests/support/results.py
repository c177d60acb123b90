"""Results made by hand, with no predictor."""

from forehear.messages import Chunk, Event, Labels
from forehear.offline.analysis.result import Result


def made(*chunks, step=1.0, surprises=None, strengths=None, rests=None, name="made"):
    """Each chunk is a text of symbols. The dictionaries go by `seq`: bits, boundary strengths, and rests after."""
    messages, seq, t, labels = [], 0, 0.0, {}
    for chunk in chunks:
        first, start = seq, t
        for symbol in chunk.split():
            common = {"stream": name, "t": t, "t_known": t, "seq": seq}
            bits = dict.fromkeys(("entropy", "stm_surprise", "ltm_surprise", "next_entropy"), 2.0)
            said = {"surprise": (surprises or {}).get(seq, 2.0), "level": 0.1, "next": [("G:7", 0.5), ("F:maj", 0.25)]}
            messages.append(Event(**common, **bits, **said, symbol=symbol, chunk_start=seq == first, root=0))
            strength = (strengths or {}).get(seq, 0.0)
            found = {"accent": False, "accent_strength": 0.0, "boundary": strength > 0.5, "boundary_strength": strength}
            messages.append(Labels(**common, **found, end=(end := t + step)))
            t, seq = end + (rests or {}).get(seq, 0.0), seq + 1
        span = {"first_seq": first, "last_seq": seq - 1, "t": start, "end": end, "t_known": end}
        messages.append(Chunk(stream=name, **span, mean_surprise=2.0, label=labels.setdefault(chunk, len(labels))))
    return Result(name, messages, t)
