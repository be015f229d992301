"""Draws the table as SVG: a row for each query, and a mark for each engine on a logarithmic axis."""

import math
from xml.etree.ElementTree import Element, SubElement, tostring

from .report import Table

# Told apart with any kind of colour blindness.
COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
LEFT, PLOT_WIDTH, NOTES_WIDTH, TOP, ROW_HEIGHT = 90, 600, 290, 84, 24


def draw(table: Table, engines: list[str]) -> str:
    times = [cell for row in table.values() for cell in row.values() if isinstance(cell, float)] or [1.0]
    lowest, highest = math.floor(math.log10(min(times))), math.floor(math.log10(max(times))) + 1
    width, bottom = LEFT + PLOT_WIDTH + NOTES_WIDTH, TOP + ROW_HEIGHT * len(table)

    def x_of(power: float) -> float:
        return round(LEFT + PLOT_WIDTH * (power - lowest) / (highest - lowest), 1)

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {bottom + 32}")
    svg.set("style", "font: 13px sans-serif")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    _add(svg, "text", x=LEFT, y=24, font_weight="bold").text = "Milliseconds for a right answer; further left is faster"
    for number, engine in enumerate(engines):
        _mark(svg, LEFT + 6 + 110 * number, 50, number)
        _add(svg, "text", x=LEFT + 18 + 110 * number, y=54).text = engine
    for power in range(lowest, highest + 1):
        _add(svg, "line", x1=x_of(power), x2=x_of(power), y1=TOP - 14, y2=bottom - 8, stroke="#ccc")
        _add(svg, "text", x=x_of(power), y=bottom + 12, text_anchor="middle").text = f"{10.0**power:,g}"
    for line, (query, row) in enumerate(table.items()):
        y = TOP + ROW_HEIGHT * line
        _add(svg, "line", x1=LEFT, x2=LEFT + PLOT_WIDTH, y1=y, y2=y, stroke="#eee")
        _add(svg, "text", x=LEFT - 12, y=y + 4, text_anchor="end").text = query
        for engine, cell in row.items():
            if isinstance(cell, float):
                mark = _mark(svg, x_of(math.log10(cell)), y, engines.index(engine))
                _add(mark, "title").text = f"{engine}: {cell:.3f} ms"
        if failed := [engine for engine, cell in row.items() if isinstance(cell, str)]:
            _add(svg, "text", x=LEFT + PLOT_WIDTH + 12, y=y + 4, fill="#666").text = f"failed: {', '.join(failed)}"
    return tostring(svg, encoding="unicode")


def _mark(svg: Element, x: float, y: float, number: int) -> Element:
    return _add(svg, "circle", cx=x, cy=y, r=5 if number else 7, fill=COLOURS[number % len(COLOURS)], stroke="white")


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
