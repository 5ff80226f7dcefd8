"""Line plots, as the geometry that a template draws in SVG."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

WIDTH, HEIGHT = 360, 150
LEFT, RIGHT, TOP, BOTTOM = 62, 290, 10, 126
_LABEL_HEIGHT = 12
_MAX_DOTS = 40


class Line(NamedTuple):
    name: str
    path: str
    dots: list[tuple[float, float]]
    label_y: float


class Plot(NamedTuple):
    title: str
    lines: list[Line]
    ticks: list[tuple[float, str]]  # a height and its label
    description: str  # for those who cannot see it


def plot(title: str, series: Mapping[str, Sequence[float | None]], unit: Callable[[float], str]) -> Plot:
    """None leaves a gap: a run with no result is not a zero."""
    values = [value for each in series.values() for value in each if value is not None]
    low, high = min(values), max(values)

    def height(value: float) -> float:
        share = (value - low) / (high - low) if high > low else 0.5
        return round(BOTTOM - share * (BOTTOM - TOP), 1)

    present = {name: [value for value in each if value is not None] for name, each in series.items()}
    names = sorted(series, key=lambda name: present[name][-1], reverse=True)
    lines: list[Line] = []
    for rank, name in enumerate(names):
        step = (RIGHT - LEFT) / max(len(series[name]) - 1, 1)
        points = [
            None if value is None else (round(LEFT + number * step, 1), height(value))
            for number, value in enumerate(series[name])
        ]
        # Beside the line's end, but below the label above it, and with room for those to come.
        label_y = max(height(present[name][-1]), lines[-1].label_y + _LABEL_HEIGHT if lines else TOP)
        label_y = min(label_y, BOTTOM - (len(names) - 1 - rank) * _LABEL_HEIGHT)
        lines.append(Line(name, _path(points), _dots(points), label_y))
    return Plot(
        title,
        lines,
        [(height(value), unit(value)) for value in sorted({low, high})],
        "; ".join(
            f"{name or title} from {unit(each[0])} to {unit(each[-1])}" for name, each in present.items()
        ),
    )


def _path(points: list[tuple[float, float] | None]) -> str:
    return "".join(
        f"{'L' if before else 'M'}{point[0]} {point[1]}"
        for before, point in zip([None, *points], points, strict=False)
        if point
    )


def _dots(points: list[tuple[float, float] | None]) -> list[tuple[float, float]]:
    """Of many points, only those between two gaps, which no line shows."""
    neighbours = zip([None, *points], points, [*points[1:], None], strict=False)
    is_sparse = len(points) <= _MAX_DOTS
    return [point for before, point, after in neighbours if point and (is_sparse or not (before or after))]
