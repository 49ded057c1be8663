"""The many places in XMP where programs keep keywords."""

from collections.abc import Collection, Iterator

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.notes import NESTED

Names = tuple[str, ...]  # from the outermost parent to the tag

SUBJECT, LIGHTROOM, DIGIKAM = "dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList"
WRITTEN = (SUBJECT, LIGHTROOM, DIGIKAM)
PERSONS = "Iptc4xmpExt:PersonInImage"
_FLAT, _CATEGORIES = (SUBJECT, "lr:weightedFlatSubject", PERSONS), "acdsee:categories"
# "|" first: it is rare in a name, so those lists tell how to read the others.
SEPARATORS = {LIGHTROOM: "|", "mediapro:CatalogSets": "|", DIGIKAM: "/", "MicrosoftPhoto:LastKeywordXMP": "/"}
LISTS = (*_FLAT, NESTED, _CATEGORIES, *SEPARATORS)
# No list can escape its separator, so within a name it is written as a sign that looks the same.
_STAND_INS = {"/": "\N{DIVISION SLASH}", "|": "\N{DIVIDES}"}
_STOOD_FOR = str.maketrans({sign: separator for separator, sign in _STAND_INS.items()})
_MAX_DEPTH = 33
_BOOKKEEPING = ("darktable|", "_Digikam_Internal_Tags_|")


def paths_in(packet: rdf.Packet, known: Collection[str] = ()) -> list[tuple[str, Names]]:
    """Each keyword with its property. `known` are whole names from elsewhere in the file."""
    found: list[tuple[str, Names]] = [(field, (name,)) for field in _FLAT for name in packet.texts(field)]
    for keywords in packet.properties(NESTED):
        found += [(NESTED, path) for top in rdf.entries(keywords, "mwg-kw:Hierarchy") for path in nested_paths(top)]
    for text in packet.texts(_CATEGORIES):
        found += [(_CATEGORIES, path) for path in _categories(text)]
    for field, separator in SEPARATORS.items():
        whole = {*known, *(name for _, path in found for name in path)}
        found += [(field, path) for text in packet.texts(field) if (path := _split(text, separator, whole))]
    return [(field, as_read(path)) for field, path in found]


def as_written(field: str, path: Names) -> str:
    separator = SEPARATORS.get(field, "")
    return separator.join(name.replace(separator, _STAND_INS.get(separator, "")) for name in path)


def as_read(path: Names) -> Names:
    """Programs copy a name from one list to the others, so a stand-in may turn up in any."""
    return tuple(name.translate(_STOOD_FOR) for name in path)


def without_bookkeeping(found: list[tuple[str, Names]]) -> list[tuple[str, Names]]:
    """Programs keep their own state as keywords, such as darktable|format|jpg, and list each of its names alone too."""
    own = {path for _, path in found if "|".join(path).startswith(_BOOKKEEPING)}
    flat = {(text,) for path in own for text in "|".join(path).split("|")}
    return [(field, path) for field, path in found if path not in own and (field in SEPARATORS or path not in flat)]


def nested_paths(keyword: rdf.Element, above: Names = ()) -> Iterator[Names]:
    """Unless MWG's `Applied` says otherwise, only the ends of branches describe the photo."""
    name, children = rdf.text(keyword, "mwg-kw:Keyword"), rdf.entries(keyword, "mwg-kw:Children")
    path, applied = (*above, name) if name else above, rdf.text(keyword, "mwg-kw:Applied").casefold()
    if name and (applied == "true" or (not children and applied != "false")):
        yield path
    for child in children if len(list(keyword.iterancestors())) < 5 * _MAX_DEPTH else ():
        yield from nested_paths(child, path)


def _split(text: str, separator: str, whole: Collection[str]) -> Names:
    """A name that the file also lists whole, such as AC/DC, is not split."""
    pieces, names = text.split(separator, _MAX_DEPTH), []
    while pieces:
        start = next((at for at in range(len(pieces)) if separator.join(pieces[at:]).strip() in whole), len(pieces) - 1)
        names.append(separator.join(pieces[start:]).strip())
        del pieces[start:]
    return tuple(name for name in reversed(names) if name)


def _categories(text: str) -> Iterator[Names]:
    """ACDSee keeps XML within the XML. It only repeats the other lists, so damage to it is passed over."""
    try:
        root = rdf.parsed(text.encode())
    except rdf.Unreadable:
        return
    for category in root.iter("Category"):
        branch = [*reversed(list(category.iterancestors("Category"))), category]
        if category.get("Assigned") == "1" and all(names := tuple((each.text or "").strip() for each in branch)):
            yield names
