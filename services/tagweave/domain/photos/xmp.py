"""The dates, place and orientation in an XMP packet, which need not be sound XML."""

import re
from contextlib import suppress

from lxml import etree

from tagweave.domain.photos.capture import CaptureDate, Place, place_at

_PREFIXES = {
    "http://ns.adobe.com/exif/1.0": "exif",
    "http://ns.adobe.com/photoshop/1.0": "photoshop",
    "http://ns.adobe.com/tiff/1.0": "tiff",
    "http://ns.adobe.com/xap/1.0": "xmp",
}
_DEGREES = re.compile(r"(\d+(?:\.\d*)?)(?:, ?(\d+(?:\.\d*)?))?(?:, ?(\d+(?:\.\d*)?))? ?([NSEW])", re.ASCII)


class Xmp:
    """The photo's own simple properties. Those of the files that it was made from lie deeper, and are not read."""

    def __init__(self, packet: bytes = b"") -> None:
        self._texts: dict[str, str] = {}
        if b"<!DOCTYPE" in packet.replace(b"\0", b""):  # XMP has no use for one, and its entities can be huge
            return
        parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, huge_tree=True)
        with suppress(etree.XMLSyntaxError):
            root = etree.fromstring(packet if b"\0" in packet[:4] else packet.strip(b"\0 \t\r\n"), parser)
            elements = root.iter(etree.Element) if root is not None else ()
            rdf = next((each for each in elements if each.tag.endswith(("}RDF", ":RDF"))), None)
            for description in rdf.iterchildren(etree.Element) if rdf is not None else ():
                children = [(each.tag, "".join(map(str, each.itertext()))) for each in description.iterchildren("*")]
                for name, text in (*description.items(), *children):
                    self._texts.setdefault(_usual_name(str(name)), str(text).strip())

    def text(self, name: str) -> str:
        """`name` has the usual prefix, whichever one the packet gives its namespace."""
        return self._texts.get(name, "")

    @property
    def taken(self) -> list[CaptureDate]:
        return self._dates("exif:DateTimeOriginal", "photoshop:DateCreated")

    @property
    def digitised(self) -> list[CaptureDate]:
        """For a scan, this is long after it was taken."""
        return self._dates("exif:DateTimeDigitized", "xmp:CreateDate")

    @property
    def fixed(self) -> list[CaptureDate]:
        """The time of its satellite fix, which is in UTC whether it says so or not."""
        stamps = self._dates("exif:GPSTimeStamp", "exif:GPSDateTime")
        return [date for each in stamps if each.exact and (date := CaptureDate.at(each.seconds))]

    @property
    def place(self) -> Place | None:
        latitude, longitude = self._degrees("exif:GPSLatitude", "NS"), self._degrees("exif:GPSLongitude", "EW")
        return None if latitude is None or longitude is None else place_at(latitude, longitude)

    def _dates(self, *names: str) -> list[CaptureDate]:
        return [date for name in names if (date := CaptureDate.parse(self.text(name)))]

    def _degrees(self, name: str, sides: str) -> float | None:
        """From such as "37,46.494N". Some programs put the hemisphere in a property of its own, as EXIF does."""
        found = _DEGREES.match((self.text(name) + self.text(f"{name}Ref")).upper())
        if not found or found[4] not in sides:
            return None
        size: float = sum(float(part or 0) / 60**place for place, part in enumerate(found.groups()[:3]))
        return size if found[4] == sides[0] else -size


def _usual_name(name: str) -> str:
    """A prefix that the packet never declares is taken to be the usual one."""
    namespace, _, local = name.removeprefix("{").rpartition("}")
    return f"{_PREFIXES.get(namespace.rstrip('/'), namespace)}:{local}" if namespace else local
