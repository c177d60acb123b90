"""How much of its music a trained style gives away. The figures are from scripts/measure/pruning.py."""

from forehear.config.preset import Preset

# From this many pieces on, counts that fewer than so many share can go, for 0.06 bits an event or less.
PRUNINGS = ((10, 4), (3, 2), (0, 1))
FEW = 30  # pieces; with fewer, a network's weights alone recall much of each


def usual_pruning(pieces: int, preset: Preset) -> int:
    """The most that does no measurable harm. The published systems are exact only with every count."""
    return next(fewest for size, fewest in PRUNINGS if pieces >= size) if preset.mixer else 1


def contents(pieces: int, preset: Preset, fewest: int) -> str:
    """What a style holds, for whoever is about to share it."""
    caution = "share it only if you would share the music"
    if not preset.mixer:
        return f"holds every piece whole, as a preset with no mixer must; {caution}"
    if fewest == 1:
        return f"holds counts from which the pieces can be read back; {caution}"
    kept = f"holds weights, and counts only of what {fewest} or more of its pieces or takes share"
    return f"{kept}; from so few, the weights recall some of each, so {caution}" if pieces < FEW else kept
