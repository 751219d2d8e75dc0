"""How large a run is. The command's options explain each field."""

from typing import NamedTuple


class Settings(NamedTuple):
    rounds: int
    seconds: float
    scale: float
    match: str
    through: tuple[str, ...]
    tests: int
    outcomes: int
    copies: int
    requests: int
