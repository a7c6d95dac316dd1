"""The README's chart: three of one catalog's figures, as bars."""

from html import escape

PANELS = {"first": "First request, tokens", "tokens": "Ten turns, tokens", "rounds": "Skill rounds"}
STYLE = 'font-family="sans-serif" font-size="13" fill="#1f2328"'
LABELS, PANEL, BAR, ROW, TOP = 170, 230, 150, 26, 62


def draw(title: str, rows: dict[str, dict[str, float]]) -> str:
    width, height = LABELS + PANEL * len(PANELS), TOP + ROW * len(rows) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {STYLE}>',
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for row, name in enumerate(rows):
        parts.append(f'<text x="12" y="{TOP + ROW * row + 14}">{escape(name)}</text>')
    for panel, (key, heading) in enumerate(PANELS.items()):
        x, most = LABELS + PANEL * panel, max(figures[key] for figures in rows.values())
        parts.append(f'<text x="{x}" y="{TOP - 10}" fill="#59636e">{heading}</text>')
        for row, (name, figures) in enumerate(rows.items()):
            value, y = figures[key], TOP + ROW * row
            length = round(BAR * value / most)
            colour = "#0969da" if name.startswith("skillbelt") else "#afb8c1"
            shown = f"{value:.1f}" if key == "rounds" else f"{value:,.0f}"
            parts.append(f'<rect x="{x}" y="{y}" width="{length}" height="18" fill="{colour}"/>')
            parts.append(f'<text x="{x + length + 6}" y="{y + 14}">{shown}</text>')
    return "\n".join([*parts, "</svg>\n"])
