"""The geometry of a plan's dependency drawing. Graphviz places empty boxes; the template writes the text.

Graphviz can take minutes over a tangled plan, deaf to Ctrl-C, so such a plan is set out in plain rows instead.
A narrow screen gets one column of steps, with the arrows in lanes beside it.
"""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import NamedTuple

import pygraphviz
from rich.cells import cell_len

from slow_thinker.models.proposal import Step

_ROOM = 1040  # The width that a drawing has on a wide screen.
_BOX_WIDTHS = 190, 400
_BOX_PADDING = 56  # Its border, padding and the step's number.
_BOX_MARGINS = 16  # Above and below its text.
_LINE_HEIGHT = 17
_LETTER_WIDTH = 7.8  # On the generous side for lower case. A Chinese character takes two.
_CAPITAL_EXTRA = 3
_UNBROKEN = re.compile(r"[!-\u2e7f]+ ?|.", re.DOTALL)  # A word, or a character of a script without spaces.
_MOST_LANES = 8
_GAP = 20
_MARGIN = 4
_BEND = 32
_POINTS_PER_INCH = 72
_MOST_ROUTED = 400  # Graphviz's work grows fast with the number of times that an arrow enters a layer.
_graphviz_lock = threading.Lock()  # Graphviz keeps global state.

Edge = tuple[int, int]  # Positions in the plan: a prerequisite, and the step that needs it.
Shape = tuple[bool, int, int]  # Whether the drawing runs sideways, and the width and height of its boxes.


@dataclass(frozen=True)
class Graph:
    width: int
    height: int
    node_width: int
    node_height: int
    corners: list[tuple[int, int]]  # Each step's top left.
    paths: list[str]  # SVG path data, one for each arrow.
    implied: int  # Dependencies that have no arrow, as a chain of others implies them.
    is_routed: bool = True  # Whether arrows go round the boxes in their way.


class Arc(NamedTuple):
    start: int  # Rows of the column.
    end: int
    lane: int  # From 1, outwards. 0 for an arrow straight down to the next row.


@dataclass(frozen=True)
class Column:
    order: list[int]  # Positions in the plan, from the top row down.
    arcs: list[Arc]  # Empty if they are too many to follow.
    lanes: int


def _in_order(needs: Sequence[Sequence[int]]) -> list[int] | None:
    """Topological order, with ties in the plan's order. None for a cycle, which an imported run may have."""
    sorter = TopologicalSorter(dict(enumerate(needs)))
    try:
        sorter.prepare()
    except CycleError:
        return None
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for step in sorter.get_ready():
            heappush(ready, step)
        order.append(heappop(ready))
        sorter.done(order[-1])
    return order


def _direct(needs: Sequence[Sequence[int]], order: Sequence[int]) -> tuple[list[Edge], list[int]]:
    """The edges that no chain of other edges implies, and each step's layer."""
    ancestors = [0] * len(needs)  # Sets of positions, as bits.
    layers = [0] * len(needs)
    edges = []
    for step in order:
        indirect = 0
        for needed in needs[step]:
            indirect |= ancestors[needed]
        edges += [(needed, step) for needed in needs[step] if not indirect >> needed & 1]
        ancestors[step] = indirect | sum(1 << needed for needed in needs[step])
        layers[step] = max((layers[needed] + 1 for needed in needs[step]), default=0)
    return sorted(edges, key=lambda edge: edge[::-1]), layers


def _text_width(text: str) -> float:
    return cell_len(text) * _LETTER_WIDTH + sum(map(str.isupper, text)) * _CAPITAL_EXTRA


def _line_count(title: str, room: int) -> int:
    lines, used = 1, 0.0
    for width in map(_text_width, _UNBROKEN.findall(title)):
        if used and used + width > room:
            lines, used = lines + 1, 0
        used += width
        while used > room + _LETTER_WIDTH:  # A word longer than the line is broken.
            lines, used = lines + 1, used - room
    return lines


def _shape(layers: Sequence[int], steps: Sequence[Step]) -> Shape:
    """Boxes are tall enough for the longest title. A broad, shallow plan runs sideways."""
    depth, breadth = max(layers) + 1, max(Counter(layers).values())
    sideways = depth < breadth and breadth > 4
    across = depth if sideways else breadth
    text = max(_text_width(step.title) for step in steps)
    wanted = _BOX_PADDING + (text if across == 1 else 0.6 * text)
    narrowest, widest = _BOX_WIDTHS
    width = max(narrowest, min(widest, round(wanted) + 1, _ROOM // across - 2 * _GAP))
    lines = max(_line_count(step.title, width - _BOX_PADDING) for step in steps)
    lines += any(step.owner or step.start_day or step.end_day for step in steps)
    return sideways, width, _BOX_MARGINS + _LINE_HEIGHT * lines


@lru_cache(maxsize=256)
def _layout(count: int, edges: tuple[Edge, ...], implied: int, shape: Shape) -> Graph:
    sideways, node_width, node_height = shape
    # Graphviz's own sideways layout lists unconnected steps from the bottom up, so ours is transposed instead.
    across, along = (node_height, node_width) if sideways else (node_width, node_height)
    inches = _POINTS_PER_INCH
    source = (
        f"digraph {{ nodesep={_GAP / inches}; ranksep={(64 if sideways else 28) / inches}; nslimit=4;"
        f' node [shape=box, fixedsize=true, label="", width={across / inches},'
        f" height={along / inches}]; edge [arrowsize=0.7];"
        f" {' '.join(map(str, range(count)))} {' '.join(f'{one}->{other}' for one, other in edges)} }}"
    )
    with _graphviz_lock, pygraphviz.AGraph(string=source) as drawing:
        drawing.layout("dot")
        box = drawing.graph_attr["bb"]
        centres = [drawing.get_node(step).attr["pos"] for step in range(count)]
        splines = [edge.attr["pos"] for edge in drawing.edges()]
    right, top = (float(each) for each in box.split(",")[2:])

    def point(position: str) -> tuple[int, int]:
        x, y = position.split(",")[-2:]
        left, down = round(float(x)) + _MARGIN, round(top - float(y)) + _MARGIN
        return (down, left) if sideways else (left, down)

    def path(spline: str) -> str:
        tip, start, *curve = ("{},{}".format(*point(each)) for each in spline.split())
        return f"M{start}C{' '.join(curve)}L{tip}"

    width, height = point(f"{right},0")
    return Graph(
        width=width + _MARGIN,
        height=height + _MARGIN,
        node_width=node_width,
        node_height=node_height,
        corners=[(x - node_width // 2, y - node_height // 2) for x, y in map(point, centres)],
        paths=[path(spline) for spline in splines],
        implied=implied,
    )


def _rows(layers: Sequence[int], edges: Sequence[Edge], implied: int, shape: Shape) -> Graph:
    """Each layer in a row, in the plan's order, with arrows that take the short way."""
    sideways, node_width, node_height = shape
    across, along = (node_height, node_width) if sideways else (node_width, node_height)
    column, row = across + _GAP, along + 2 * _BEND
    sizes = Counter(layers)
    breadth = max(sizes.values())
    placed: Counter[int] = Counter()
    corners = []
    for layer in layers:
        corners.append(((breadth - sizes[layer]) * column // 2 + placed[layer] * column, layer * row))
        placed[layer] += 1

    def point(x: int, y: int) -> tuple[int, int]:
        return (y + _MARGIN, x + _MARGIN) if sideways else (x + _MARGIN, y + _MARGIN)

    def path(needed: int, step: int) -> str:
        (x, y), (u, v) = corners[needed], corners[step]
        x, y, u = x + across // 2, y + along, u + across // 2
        points = point(x, y), point(x, y + _BEND), point(u, v - _BEND), point(u, v)
        return "M{},{}C{},{} {},{} {},{}".format(*(value for each in points for value in each))

    width, height = point(breadth * column - _GAP, max(layers) * row + along)
    return Graph(
        width=width + _MARGIN,
        height=height + _MARGIN,
        node_width=node_width,
        node_height=node_height,
        corners=[point(*corner) for corner in corners],
        paths=[path(*edge) for edge in edges],
        implied=implied,
        is_routed=False,
    )


def _needs(steps: Sequence[Step]) -> list[list[int]]:
    positions = {step.id: position for position, step in enumerate(steps)}
    return [sorted({positions[each] for each in step.depends_on if each in positions}) for step in steps]


def draw_column(steps: Sequence[Step]) -> Column:
    """All arrows from one step share a lane, which is free again below the last of them."""
    needs = _needs(steps)
    order = _in_order(needs) or list(range(len(steps)))
    rows = {position: row for row, position in enumerate(order)}
    spans = sorted((rows[needed], rows[step]) for needed, step in _direct(needs, order)[0])
    last_ends = dict(spans)
    lane_of: dict[int, int] = {}
    busy_until = [-1] * (len(steps) + 1)
    for start, end in last_ends.items():
        if end > start + 1:
            lane_of[start] = next(lane for lane in range(1, len(busy_until)) if busy_until[lane] <= start)
            busy_until[lane_of[start]] = end
    lanes = max(lane_of.values(), default=0)
    if lanes > _MOST_LANES:
        return Column(order, [], 0)
    arcs = [Arc(start, end, lane_of[start] if end > start + 1 else 0) for start, end in spans if start < end]
    return Column(order, arcs, lanes)


def draw(steps: Sequence[Step]) -> Graph:
    needs = _needs(steps)
    order = _in_order(needs)
    edges, layers = _direct(needs, order or range(len(steps)))
    shape = _shape(layers, steps)
    implied = sum(map(len, needs)) - len(edges)
    if order and sum(layers[step] - layers[needed] for needed, step in edges) <= _MOST_ROUTED:
        return _layout(len(steps), tuple(edges), implied, shape)
    return _rows(layers, edges, implied, shape)
