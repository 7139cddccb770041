"""A thin layer on leather: log scales, boxes and labels, and colours left to the style sheet."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import leather

from sixnd.pipelines.report.blocks import Tone

Point = tuple[float, float]
Project = Callable[[float, float], Point]

_WIDTH, _HEIGHT, _NAME_HEIGHT = 480, 320, 30
# Leather's margins and its room for a legend are cropped; the page sets legends as text.
_LEFT, _TOP, _BOTTOM = 18, 20, 18
_LONG_FRACTION = re.compile(r"(\.\d\d)\d+(?![\deE])")
_TEXT_STYLE = ("font-family", "font-size")


class Scale(leather.Scale):  # type: ignore[misc]
    """An axis with exactly these ends and these labelled ticks."""

    def __init__(
        self, low: float, high: float, labels: dict[float, str], log: bool = False
    ) -> None:
        self.low, self.high, self._labels = low, high, labels
        self._warp: Callable[[float], float] = math.log if log else float

    def contains(self, value: float) -> bool:
        return self.low <= value <= self.high

    def project(self, value: float, start: float, end: float) -> float:
        low, high = self._warp(self.low), self._warp(self.high)
        return start + (end - start) * (self._warp(value) - low) / (high - low)

    def ticks(self) -> list[float]:
        return list(self._labels)

    def format_tick(self, value: float, index: int, count: int) -> str:
        return self._labels[value]


def linear(low: float, high: float, label: Callable[[float], str], least_step: float = 1) -> Scale:
    """A scale from a round number at or below `low` to one at or above `high`."""
    rough = max((high - low) / 5, least_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * (1 - 1e-9))
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    ticks = [round(index * step, 9) for index in range(first, last + 1)]
    return Scale(min(ticks[0], low), max(ticks[-1], high), {tick: label(tick) for tick in ticks})


def logarithmic(low: float, high: float, label: Callable[[float], str]) -> Scale:
    """A scale between powers of ten, with at most six ticks."""
    first = math.floor(math.log10(low))
    last = max(math.ceil(math.log10(high)), first + 1)
    step = math.ceil((last - first + 1) / 6)
    ticks = [10.0**power for power in range(first, last + 1) if power % step == 0]
    ends = min(10.0**first, low), max(10.0**last, high)
    return Scale(*ends, {tick: label(tick) for tick in ticks}, log=True)


class _Layer(leather.Shape):  # type: ignore[misc]
    """One of leather's shapes, or a function that draws, in a tone and with no legend entry."""

    def __init__(self, tone: Tone, shape: Any) -> None:
        self._tone, self._shape = tone, shape

    def validate_series(self, series: Any) -> None:
        """Every series here is of numbers, which every shape takes."""

    def legend_to_svg(self, series: Any, palette: Any) -> list[Element]:
        return []

    def to_svg(self, width: float, height: float, x: Scale, y: Scale, *rest: Any) -> Element:
        group = Element("g", {"class": self._tone})
        if isinstance(self._shape, leather.Shape):
            group.append(self._shape.to_svg(width, height, x, y, *rest))
        else:
            self._shape(group, lambda a, b: (x.project(a, 0, width), y.project(b, height, 0)))
        return group


class Plot:
    """Layers on a pair of scales, drawn in the order that they are added."""

    def __init__(self, x: Scale, y: Scale, x_name: str | None = None) -> None:
        self.x, self.y = x, y
        self._chart = leather.Chart()
        self._chart.set_x_scale(x)
        self._chart.set_y_scale(y)
        self._chart.add_x_axis(name=x_name)
        self._height = _HEIGHT + (_NAME_HEIGHT if x_name else 0)

    def line(self, points: Sequence[Point], tone: Tone, dashed: bool = False) -> None:
        style = {"width": 1.25, "stroke_dasharray": "5 4"} if dashed else {"width": 2.25}
        self._add(points, tone, leather.Line("currentColor", **style))

    def dots(self, points: Sequence[Point], tone: Tone, radius: float = 3.5) -> None:
        self._add(points, tone, leather.Dots("currentColor", radius))

    def level(self, y: float, tone: Tone) -> None:
        self.line([(self.x.low, y), (self.x.high, y)], tone, dashed=True)

    def upright(self, x: float, tone: Tone) -> None:
        self.line([(x, self.y.low), (x, self.y.high)], tone, dashed=True)

    def boxes(self, corners: Sequence[tuple[Point, Point]], tone: Tone) -> None:
        """Rectangles from lower left to upper right. One with any height stays visible."""

        def draw(group: Element, project: Project) -> None:
            for lower, upper in corners:
                (left, bottom), (right, top) = project(*lower), project(*upper)
                height = max(bottom - top, 1.0 if upper[1] > lower[1] else 0.0)
                box = {"x": left, "y": bottom - height, "width": right - left, "height": height}
                SubElement(group, "rect", {name: f"{value:.2f}" for name, value in box.items()})

        self._add([lower for lower, _ in corners], tone, draw)

    def label(self, at: Point, text: str, tone: Tone, shift: Point, anchor: str = "middle") -> None:
        """Text `shift` pixels right of and below a point."""

        def draw(group: Element, project: Project) -> None:
            x, y = project(*at)
            place = {"x": f"{x + shift[0]:.2f}", "y": f"{y + shift[1]:.2f}", "text-anchor": anchor}
            SubElement(group, "text", place | {"class": "label"}).text = text

        self._add([at], tone, draw)

    def svg(self) -> Element:
        drawing = self._chart.to_svg_group(_WIDTH, self._height)
        drawing.remove(drawing.find("rect"))  # the background
        for element in drawing.iter():
            # Leather leaves some attributes empty, which a browser logs as an error.
            element.attrib = {
                name: _LONG_FRACTION.sub(r"\1", value)
                for name, value in element.items()
                if value and name not in _TEXT_STYLE
            }
        view = f"{_LEFT} {_TOP} {_WIDTH - _LEFT} {self._height - _TOP - _BOTTOM}"
        root = Element("svg", viewBox=view, role="img")
        root.append(drawing)
        return root

    def _add(self, points: Sequence[Point], tone: Tone, shape: Any) -> None:
        if points:
            self._chart.add_series(leather.Series(points), _Layer(tone, shape))
