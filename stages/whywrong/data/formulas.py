"""Keep text from becoming a formula when a spreadsheet opens a CSV file, and get it back."""

import re

_FORMULA = re.compile(r"'*(?!-?\d+(\.\d+)?\Z)\s*[=+\-@]")


def escaped(text: str) -> str:
    """
    >>> [escaped(text) for text in ("=2+2", "-3", "'+' means add")]
    ["'=2+2", '-3', "''+' means add"]
    """
    return f"'{text}" if _FORMULA.match(text) else text


def unescaped(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text
