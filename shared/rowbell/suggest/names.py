"""What a column's name says of it."""

import re

from rowbell.measure.field import Field


def says(field: Field, words: str) -> bool:
    """Whether a whole word of its name, in snake or camel case, fits the pattern."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field.name).lower()
    return any(re.fullmatch(words, word) for word in re.findall(r"[^\W\d_]+", spaced))
