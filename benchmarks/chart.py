"""Bars, as an SVG that reads on a light or a dark page."""

from pathlib import Path
from xml.sax.saxutils import escape

_LABELS, _BARS, _ROW = 130, 430, 24


def draw(path: Path, panels: dict[str, dict[str, float]], highlighted: str) -> None:
    parts, y = [], 0
    for title, values in panels.items():
        y += _ROW + 4
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{escape(title)}</text>')
        for name, value in sorted(values.items(), key=lambda item: -item[1]):
            y += _ROW
            width = max(1, round(value / max(values.values()) * _BARS))
            colour = "#7c3aed" if name == highlighted else "#9ca3af"
            parts += [
                f'<text x="12" y="{y}">{escape(name)}</text>',
                f'<rect x="{_LABELS}" y="{y - 13}" width="{width}" height="17" rx="2" fill="{colour}"/>',
                f'<text x="{_LABELS + width + 6}" y="{y}">{value:,.0f}</text>',
            ]
        y += 8
    size = f'width="{_LABELS + _BARS + 70}" height="{y + 10}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    path.write_text("\n".join([head, f'<rect {size} rx="6" fill="#fff"/>', *parts, "</svg>\n"]))
