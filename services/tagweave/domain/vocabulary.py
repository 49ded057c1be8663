"""The everyday tags that a library can give before it has learned any."""

from functools import cache
from importlib.resources import files


@cache
def built_in_vocabulary() -> tuple[str, ...]:
    lines = files("tagweave.domain").joinpath("vocabulary.txt").read_text(encoding="utf-8").splitlines()
    return tuple(line for line in lines if line and not line.startswith("#"))
