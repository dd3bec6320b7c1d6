"""Problems for `jaxrl solve`, written as people write them."""


def initials(name: str) -> str:
    """The first letter of each word, in capitals.

    >>> initials("portable network graphics")
    'PNG'
    >>> initials("read only")
    'RO'
    """
    raise NotImplementedError


def column_means(table: list[list[int]]) -> list[float]:
    """The average of every column.

    >>> column_means([[1, 10], [2, 30], [6, 50]])
    [3.0, 30.0]
    >>> column_means([[4, 0, 1], [5, 8, 1]])
    [4.5, 4.0, 1.0]
    """
    raise NotImplementedError


def first_negative(readings: list[int]) -> int | None:
    """The first reading below zero, or None."""
    raise NotImplementedError


assert first_negative([4, -2, 7, -9]) == -2
assert first_negative([-5, 3, -1]) == -5
assert first_negative([1, 2]) is None
