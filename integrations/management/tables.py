from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Cells stay text: neither markup nor a terminal's escape codes in them have any effect."""
    from rich.console import Console  # slow to load, and --json does without
    from rich.table import Table
    from rich.text import Text

    grid = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(
            *(Text("".join(each if each.isprintable() else " " for each in str(cell))) for cell in row)
        )
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # one line a row, for grep
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
