"""Draws two of the tables as SVG: time against heap size, and stalls against time."""
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, log10
from typing import NamedTuple

from runs import Job
from tables import CACHE_LIMITS_MIB, CURVED, STALL, STALLED, THREADS, TIME, Results, title

COLOURS = ("#1f62c4", "#5fb0f0", "#e2711d", "#b89a00", "#d23f4c", "#b5449b", "#1a9c78", "#7b8798")
WIDTH, HEIGHT, TOP = 300, 220, 40  # of a plot

Points = Sequence[tuple[float, float]]


class Axis(NamedTuple):
    title: str
    ticks: Sequence[float]
    is_logarithmic: bool = False

    def share(self, value: float) -> float:
        low, here, high = (log10(x) if self.is_logarithmic else x for x in (self.ticks[0], value, self.ticks[-1]))
        return (here - low) / (high - low)


def text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def plot(left: int, across: Axis, up: Axis, series: Mapping[str, Points]) -> Iterator[str]:
    def place(x: float, y: float) -> tuple[float, float]:
        return round(left + WIDTH * across.share(x)), round(TOP + HEIGHT * (1 - up.share(y)))

    yield text(left - 30, TOP - 18, up.title, "start")
    yield text(left + WIDTH / 2, TOP + HEIGHT + 38, across.title)
    for tick in across.ticks:
        yield text(place(tick, up.ticks[0])[0], TOP + HEIGHT + 18, tick)
    for tick in up.ticks:
        y = place(across.ticks[0], tick)[1]
        yield f'<path d="M{left} {y}h{WIDTH}" stroke="#e2e5eb"/>' + text(left - 8, y + 4, tick, "end")
    for name, points in series.items():
        colour, places = COLOURS[STALLED.index(name)], [place(*point) for point in points]
        line = " ".join(f"{x},{y}" for x, y in places)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>' for x, y in places)


def seconds_axis(name: str, values: Sequence[float]) -> Axis:
    step = ceil(max(values) / 5)
    return Axis(name, range(0, ceil(max(values)) + step, step))


def draw(results: Results) -> str | None:
    """None if the runs lack what it needs."""
    curves = {name: [(limit, time) for limit in CACHE_LIMITS_MIB
                     if (time := results.figure(Job("cache", THREADS, name, limit), TIME))] for name in CURVED}
    stalls = {name: [(time, stall)] for name in STALLED
              if (time := results.figure(Job("cache", THREADS, name), TIME))
              and (stall := results.figure(Job("cache", THREADS, name), STALL))}
    curve_times = [time for points in curves.values() for _, time in points]
    if not stalls or not curve_times:
        return None
    legend = (f'<circle cx="800" cy="{TOP + 26 * i}" r="5" fill="{COLOURS[i]}"/>'
              + text(812, TOP + 26 * i + 4, title(name), "start")
              for i, name in enumerate(STALLED))
    return "\n".join([
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 310" font-family="sans-serif" font-size="13">',
        '<rect width="960" height="310" fill="#fff"/>',
        *plot(50, Axis("Heap limit, MiB", range(800, 2001, 400)),
              seconds_axis("Seconds for cache, in equal heaps", curve_times), curves),
        *plot(450, seconds_axis("Seconds", [points[0][0] for points in stalls.values()]),
              Axis("Worst stall in ms, with no limit", (1, 10, 100, 1000), is_logarithmic=True), stalls),
        *legend, "</svg>\n"])
