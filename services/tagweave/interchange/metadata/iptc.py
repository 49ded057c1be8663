"""Keywords and other text in an IPTC (IIM) block."""

import re
from collections.abc import Iterator, Sequence

KEYWORDS = 25

_CHARACTER_SET = b"\x01\x5a"
_MAX_KEYWORD_BYTES = 64  # writers cut longer ones
_MAX_COMMAS = 4  # within one of several joined keywords
# ISO 2022 names a character set by the last byte of an escape sequence.
_ISO_8859_PARTS = {b"B": 2, b"C": 3, b"D": 4, b"L": 5, b"G": 6, b"F": 7, b"H": 8, b"M": 9, b"b": 15}
_BEYOND_ASCII = re.compile("[?\x80-\U0010ffff]+")


def texts_in(block: bytes, dataset: int) -> list[str]:
    """The values of a dataset of record 2, which describes the photo."""
    datasets = list(_datasets(block))
    declared = next((value for name, value in datasets if name == _CHARACTER_SET), b"")
    return [decoded(value.rstrip(b"\0"), declared) for name, value in datasets if name == bytes([2, dataset])]


def beyond(keyword: str, known: Sequence[str]) -> list[str]:
    """What an IPTC keyword adds to those in XMP. Some programs join all of theirs into one, with commas or semicolons.

    It is taken for such a list only if XMP has two of its parts apart, since a name may hold a comma too.
    """
    if any(keyword.strip() == whole or _is_copy(keyword, whole) for whole in known):
        return []
    pieces = re.split("([,;])", keyword)
    is_cut = len(keyword.encode()) > _MAX_KEYWORD_BYTES - 4
    repeated, others = 0, []
    while pieces:
        for end in range(min(len(pieces), 2 * _MAX_COMMAS + 1), 0, -2):
            name, may_be_cut = "".join(pieces[:end]).strip().casefold(), is_cut and end == len(pieces)
            if name and any(
                _is_copy(name, whole) or (may_be_cut and whole.startswith(name)) for whole in map(str.casefold, known)
            ):
                repeated += 1
                break
        else:
            end = 1
            others.append(pieces[0].strip())
        del pieces[: end + 1]
    others = list(filter(None, others))
    return others if repeated > 1 or not others else [keyword]


def _is_copy(name: str, whole: str) -> bool:
    """Whether an IPTC keyword is XMP's `whole`, perhaps cut short, or garbled by a narrow character set."""
    if len(name.encode()) > _MAX_KEYWORD_BYTES - 4 and whole.startswith(name):
        return True
    in_latin = name.encode("cp1252", errors="replace").count(b"?") == name.count("?") + name.count("\ufffd")
    return in_latin and _BEYOND_ASCII.sub("?", name) == _BEYOND_ASCII.sub("?", whole)


def _datasets(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while block.startswith(b"\x1c", at):
        name, size, at = block[at + 1 : at + 3], int.from_bytes(block[at + 3 : at + 5]), at + 5
        if size >= 0x8000:  # the size of the size
            size, at = int.from_bytes(block[at : at + size - 0x8000]), at + size - 0x8000
        if at + size > len(block):
            return
        yield name, block[at : at + size]
        at += size


def decoded(value: bytes, declared: bytes = b"") -> str:
    """Undeclared text is UTF-8 if it can be, and else Windows Latin, as the Metadata Working Group advises."""
    if declared.startswith(b"\x1b%"):
        return value.decode(errors="ignore" if len(value) == _MAX_KEYWORD_BYTES else "replace")
    if declared[-2:-1] in (b"-", b".", b"/") and (part := _ISO_8859_PARTS.get(declared[-1:])):
        return value.decode(f"iso8859-{part}", errors="replace")
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", errors="replace")
