"""Draws the README's chart from a run's results. Usage: python -m bench.chart RESULTS.json"""

import json
import sys
from pathlib import Path

from bench.loaders import UNREAD

CASES = {"jsonl": "JSON Lines", "csv": "CSV", "parquet": "Parquet", "arrow": "Arrow"}
WIDTH, LABELS, BARS, ROW = 720, 210, 440, 20
OURS, PEER, UNCHECKED = "#1a7fc1", "#8b949e", "#c9d1d9"


def text(x: float, y: int, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 14}" {style}>{content}</text>'


def draw(seconds: dict[str, dict[str, float]]) -> str:
    longest = max(wall for loaders in seconds.values() for wall in loaders.values())
    title = "Seconds to load 1,000,000 events. Pale bars send the file without reading it."
    shapes, y = [text(12, 8, title)], 40
    for case, loaders in seconds.items():
        shapes.append(text(12, y, CASES[case], 'font-weight="bold"'))
        for loader, wall in sorted(loaders.items(), key=lambda item: item[1]):
            colour = OURS if loader == "snowsink" else UNCHECKED if loader in UNREAD else PEER
            length = round(BARS * wall / longest)
            shapes += [
                text(LABELS - 8, y, loader, 'text-anchor="end"'),
                f'<rect x="{LABELS}" y="{y + 2}" width="{length}" height="15" fill="{colour}"/>',
                text(LABELS + length + 6, y, f"{wall:.2f}"),
            ]
            y += ROW
        y += ROW // 2
    size = f'width="{WIDTH}" height="{y}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())
    walls = {case: {name: run["wall"] for name, run in results[case].items()} for case in CASES}
    print(draw(walls))


if __name__ == "__main__":
    main()
