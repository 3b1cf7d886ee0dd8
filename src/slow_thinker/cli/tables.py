"""Tables that fit the console without cropping or splitting a word."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.table import Column, Table

from slow_thinker.cli.console import out, plain, say

_GAP = 2


def show_table(rows: Sequence[dict[str, str]]) -> None:
    """Each row maps headings to text. Where the columns can't fit, each row becomes a block of lines."""
    if not rows:
        return
    if widths := _column_widths(rows):
        columns = (Column(plain(name), width=width) for name, width in zip(rows[0], widths, strict=True))
        table = Table(*columns, box=None, padding=(0, _GAP, 0, 0), pad_edge=False)
        for row in rows:
            table.add_row(*map(plain, row.values()))
        out.print(table)
        return
    for row in rows:
        (heading, first), *others = row.items()
        say(f"{heading}: {first}", "bold")
        for heading, text in others:
            if text:
                say(f"  {heading}: {text}" if heading else f"  {text}")


def _column_widths(rows: Sequence[dict[str, str]]) -> list[int] | None:
    """Headings wrap first, and then the cells of whichever column has the most room to give."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    least = [
        max(map(cell_len, " ".join([name, *cells]).split()), default=1) for name, cells in columns.items()
    ]
    room = out.width - _GAP * (len(columns) - 1)
    if sum(least) > room:
        return None
    widths = [max(low, *map(cell_len, cells)) for low, cells in zip(least, columns.values(), strict=True)]
    with_headings = [max(width, cell_len(name)) for width, name in zip(widths, columns, strict=True)]
    if sum(with_headings) <= room:
        return with_headings
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda index: widths[index] - least[index])] -= 1
    return widths
