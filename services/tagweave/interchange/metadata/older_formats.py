"""What a file says in IPTC (IIM) and EXIF, in XMP's terms."""

import re
from collections.abc import Sequence

from tagweave.interchange.metadata import iptc, rdf
from tagweave.interchange.metadata.containers import Blocks
from tagweave.interchange.metadata.keyword_lists import paths_in

_WINDOWS_KEYWORDS, _USER_COMMENT = 40094, 37510
# The fields that digiKam no longer reads from a file once it has a sidecar, by their tags and datasets.
_FROM_EXIF = {"dc:description": 270, "dc:creator": 315, "dc:rights": 33432}
_FROM_IPTC = {
    "dc:title": 5,
    "photoshop:Urgency": 10,
    "photoshop:Category": 15,
    "photoshop:SupplementalCategories": 20,
    "photoshop:Instructions": 40,
    "dc:creator": 80,
    "photoshop:AuthorsPosition": 85,
    "photoshop:City": 90,
    "Iptc4xmpCore:Location": 92,
    "photoshop:State": 95,
    "Iptc4xmpCore:CountryCode": 100,
    "photoshop:Country": 101,
    "photoshop:TransmissionReference": 103,
    "photoshop:Headline": 105,
    "photoshop:Credit": 110,
    "photoshop:Source": 115,
    "dc:rights": 116,
    "dc:description": 120,
    "photoshop:CaptionWriter": 122,
}
_LOCALIZED = ("dc:title", "dc:description", "dc:rights", "exif:UserComment")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def older_keywords(blocks: Blocks, embedded: Sequence[rdf.Packet], sidecars: Sequence[rdf.Packet]) -> list[str]:
    """IPTC's and Windows' keywords, without those that only repeat the XMP."""
    inside, beside = (
        [name for each in some for _, path in paths_in(each) for name in path] for some in (embedded, sidecars)
    )
    listed = [] if inside and blocks.xmp_is_newer else iptc.texts_in(blocks.iptc, iptc.KEYWORDS)
    listed += blocks.windows_text(_WINDOWS_KEYWORDS).split(";")
    # One that a sidecar has whole is still the file's own, since the sidecar's may be a copy.
    known = list(dict.fromkeys(inside + beside))
    names = [name for each in listed for name in ([each] if each in beside else iptc.beyond(each, known))]
    return [name.strip() for name in names if name.strip()]


def older_properties(blocks: Blocks) -> rdf.Packet:
    """The caption, the credits and the place's names. IPTC outranks EXIF, where cameras put their own names."""
    said = [(name, [iptc.decoded(blocks.exif.get(tag, b"").partition(b"\0")[0])]) for name, tag in _FROM_EXIF.items()]
    said.append(("exif:UserComment", [_comment(blocks.exif.get(_USER_COMMENT, b""))]))
    if blocks.iptc and not (blocks.xmp and blocks.xmp_is_newer):
        said += [(name, iptc.texts_in(blocks.iptc, dataset)) for name, dataset in _FROM_IPTC.items()]
    packet = rdf.Packet()
    for name, values in said:
        if texts := [text for value in values if (text := _NOT_IN_XML.sub("", value).strip())]:
            packet.set(name, _value(name, texts))
    return packet


def _value(name: str, texts: list[str]) -> rdf.Value:
    if name in _LOCALIZED:
        return rdf.Localized(texts[0])
    if name == "dc:creator":
        return tuple(texts)
    return [*texts] if name == "photoshop:SupplementalCategories" else texts[0]


def _comment(field: bytes) -> str:
    """Eight bytes name its character set. Cameras keep data of their own there, under no name."""
    declared, text = field[:8].rstrip(b"\0 "), field[8:]
    if declared == b"UNICODE":
        # Writers disagree on the byte order. In the right one, the upper bytes vary less.
        order = "be" if len(set(text[::2])) < len(set(text[1::2])) else "le"
        return text.decode(f"utf-16-{order}", errors="ignore").lstrip("\ufeff")
    return iptc.decoded(text.partition(b"\0")[0]) if declared == b"ASCII" else ""
