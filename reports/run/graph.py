"""The geometry of a plan's dependency drawing. Graphviz places empty boxes; the template writes the text.

Graphviz can take minutes over a tangled plan, deaf to Ctrl-C, so such a plan is set out in plain rows instead.
"""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

import pygraphviz

from slow_thinker.models.proposal import Step

_ROOM = 1040  # The width that a drawing has on a wide screen.
_BOX_WIDTHS = 190, 400
_BOX_HEIGHTS = 52, 69  # For a title of one line, and of two.
_BOX_PADDING = 56  # Its border, padding and the step's number.
_LETTER_WIDTH = 7.6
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


def _in_order(needs: Sequence[Sequence[int]]) -> list[int] | None:
    """Each step after its prerequisites. None for a circle, which only an imported run can hold."""
    try:
        return list(TopologicalSorter(dict(enumerate(needs))).static_order())
    except CycleError:
        return None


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


def _shape(layers: Sequence[int], longest_title: int) -> Shape:
    """A broad, shallow plan runs sideways."""
    depth, breadth = max(layers) + 1, max(Counter(layers).values())
    sideways = depth < breadth and breadth > 4
    across = depth if sideways else breadth
    text = longest_title * _LETTER_WIDTH
    # Boxes that stand side by side take two lines, so that a phone shows more of the drawing.
    wanted = _BOX_PADDING + (text if across == 1 else 0.6 * text)
    narrowest, widest = _BOX_WIDTHS
    width = max(narrowest, min(widest, round(wanted) + 1, _ROOM // across - 2 * _GAP))
    return sideways, width, _BOX_HEIGHTS[_BOX_PADDING + text > width]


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


def draw(steps: Sequence[Step]) -> Graph:
    positions = {step.id: position for position, step in enumerate(steps)}
    needs = [sorted({positions[each] for each in step.depends_on if each in positions}) for step in steps]
    order = _in_order(needs)
    edges, layers = _direct(needs, order or range(len(steps)))
    shape = _shape(layers, max(len(step.title) for step in steps))
    implied = sum(map(len, needs)) - len(edges)
    if order and sum(layers[step] - layers[needed] for needed, step in edges) <= _MOST_ROUTED:
        return _layout(len(steps), tuple(edges), implied, shape)
    return _rows(layers, edges, implied, shape)
