"""The one window grid: it cuts training patches, and the predictor merges over it."""

Size = tuple[int, int]
"""(height, width)."""


def starts(length: int, window: int, stride: int) -> list[int]:
    """Where windows start along one side: at each stride, and at the far edge if they miss it."""
    last = max(length - window, 0)
    return [*range(0, last, stride), last]


def grid(size: Size, window: Size, stride: Size) -> list[tuple[int, int]]:
    """The (x, y) top left corner of every window, row by row. Together they cover the photo."""
    rows, columns = (starts(*axis) for axis in zip(size, window, stride, strict=True))
    return [(x, y) for y in rows for x in columns]


def tilings(size: Size, window: Size, stride: Size) -> list[list[tuple[int, int]]]:
    """The same grid in four parts, of which the first has the fewest windows that cover the photo."""
    (rows, other_rows), (columns, other_columns) = (
        _fewest(starts(length, side, step), side) for length, side, step in zip(size, window, stride, strict=True)
    )
    parts = (rows, columns), (other_rows, other_columns), (rows, other_columns), (other_rows, columns)
    return [[(x, y) for y in ys for x in xs] for ys, xs in parts]


def _fewest(positions: list[int], window: int) -> tuple[list[int], list[int]]:
    chosen = [0]
    while chosen[-1] != positions[-1]:
        chosen.append(max(position for position in positions if position <= chosen[-1] + window))
    return chosen, [position for position in positions if position not in chosen]
