"""The contours of discovered clusters, as one SVG picture."""

import math
from html import escape

import numpy as np

from forehear.adapters.speech.features import OUTLINE
from forehear.offline.speech.discovery import NONE, Cluster, Discovery

COLUMNS, WIDTH, HEIGHT = 6, 180, 120  # of the grid, and of one plot
LEFT, TOP, ACROSS, DOWN = 44, 112, 200, 180
MARKED, UNMARKED = "#b8430f", "#2b5d8c"


def plot(found: Discovery) -> str:
    """The text of an SVG file, with a panel for each cluster."""
    reach = 2 * math.ceil(max(np.abs(cluster.contour).max() for cluster in found.clusters) / 2 + 0.01)
    width, height = LEFT + COLUMNS * ACROSS, TOP - 30 + math.ceil(len(found.clusters) / COLUMNS) * DOWN
    legend = "Median pitch and its quartiles, in semitones from the speaker's mean. The shaded syllable is the member."
    if found.accuracy:
        legend += f" Orange: the commonest label is a kind of {found.event}."
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
            'font-family="sans-serif" font-size="11" fill="#222">',
            '<rect width="100%" height="100%" fill="white"/>',
            f'<text x="{LEFT}" y="30" font-size="17" font-weight="bold">{escape(found.headline)}</text>',
            f'<text x="{LEFT}" y="52" font-size="13">{legend}</text>',
            *(_panel(n, cluster, reach) for n, cluster in enumerate(found.clusters)),
            "</svg>\n",
        )
    )


def _panel(n: int, cluster: Cluster, reach: int) -> str:
    across = np.interp(OUTLINE, OUTLINE[[0, -1]], (0, WIDTH))
    lower, median, upper = (
        [f"{x:.1f},{(1 - value / reach) * HEIGHT / 2:.1f}" for x, value in zip(across, line, strict=True)]
        for line in cluster.contour
    )
    colour = UNMARKED if next(iter(cluster.labels), NONE) == NONE else MARKED
    parts = [
        f'<text y="-20" font-weight="bold">{n + 1}: {len(cluster.members)} syllables</text>',
        f'<text y="-6" font-size="10">{escape(cluster.make_up)}</text>',
        f'<rect x="{WIDTH / 3}" width="{WIDTH / 3}" height="{HEIGHT}" fill="#eee"/>',
        f'<path d="M0 0H{WIDTH}V{HEIGHT}H0ZM0 {HEIGHT / 2}H{WIDTH}" fill="none" stroke="#bbb"/>',
        f'<polygon points="{" ".join(upper + lower[::-1])}" fill="{colour}" opacity="0.2"/>',
        f'<polyline points="{" ".join(median)}" fill="none" stroke="{colour}" stroke-width="2"/>',
    ]
    for place, name in enumerate(("before", "syllable", "after")):
        parts.append(f'<text x="{(place + 0.5) * WIDTH / 3}" y="{HEIGHT + 13}" text-anchor="middle">{name}</text>')
    if n % COLUMNS == 0:
        for y, name in ((8, f"+{reach}"), (HEIGHT / 2 + 4, "0"), (HEIGHT, f"−{reach}")):
            parts.append(f'<text x="-5" y="{y}" text-anchor="end">{name}</text>')
    return f'<g transform="translate({LEFT + n % COLUMNS * ACROSS} {TOP + n // COLUMNS * DOWN})">{"".join(parts)}</g>'
