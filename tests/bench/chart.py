"""Draws speed ratios as bars on a logarithmic scale, one panel for each set of kernels."""

from math import log2

ROW, TOP, PANEL, LABELS, OCTAVE = 19, 58, 440, 120, 56
TICKS = (0.5, 1, 2, 4, 8, 16)


def panel(title: str, ratios: dict[str, float], left: int, bottom: int) -> list[str]:
    def place(ratio: float) -> float:
        return left + LABELS + OCTAVE * log2(min(max(ratio, TICKS[0]), TICKS[-1]) / TICKS[0])

    parts = [f'<text x="{left + LABELS}" y="{TOP - 10}" font-weight="bold">{title}</text>']
    for tick in TICKS:
        x, colour = place(tick), "#444" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x:.0f} {TOP}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x:.0f}" y="{bottom + 15}" text-anchor="middle">{tick}×</text>')
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda case: -case[1])):
        y, (start, end) = TOP + row * ROW, sorted([place(1), place(ratio)])
        colour = "#2f6fb0" if ratio >= 1 else "#c8552d"
        parts.append(f'<text x="{left + LABELS - 8}" y="{y + 14}" text-anchor="end">{name}</text>')
        parts.append(
            f'<rect x="{start:.0f}" y="{y + 3}" width="{end - start:.0f}" height="{ROW - 6}" fill="{colour}"/>'
        )
        parts.append(f'<text x="{end + 4:.0f}" y="{y + 14}">{ratio:.2f}</text>')
    return parts


def draw(sets: dict[str, dict[str, float]]) -> str:
    bottom = TOP + ROW * max(map(len, sets.values()))
    size = f'width="{PANEL * len(sets)}" height="{bottom + 26}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect {size} fill="white"/>',
        '<text x="12" y="22" font-size="14">Speed of Cruller over that of the faster peer</text>',
    ]
    for index, (title, ratios) in enumerate(sets.items()):
        lines += panel(title, ratios, index * PANEL, bottom)
    return "\n".join([*lines, "</svg>\n"])
