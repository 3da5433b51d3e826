"""A Markdown table that also lines up as plain text."""


def markdown_table(rows: list[list[str]]) -> str:
    """The first row holds the titles.

    >>> print(markdown_table([["Step", "MAP"], ["calibrated", "0.5"]]), end="")
    | Step       | MAP |
    | ---------- | --- |
    | calibrated | 0.5 |
    """
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, cells, widths))} |\n" for cells in lines)
