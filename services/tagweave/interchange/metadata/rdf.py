"""An XMP packet as a tree that can be read, changed and written back with all else in it untouched."""

import copy
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element
# Text, text with a language, a structure, a bag or a sequence.
Value: TypeAlias = "str | Localized | Mapping[str, Value] | list[Value] | tuple[Value, ...]"

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "darktable": "http://darktable.sf.net/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-kw": "http://www.metadataworkinggroup.com/schemas/keywords/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "tagweave": "urn:tagweave:xmp:1/",
}
_XML = "http://www.w3.org/XML/1998/namespace"
_BLANK = f'<x:xmpmeta xmlns:x="{NAMESPACES["x"]}">\n <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/>\n</x:xmpmeta>'.encode()


@dataclass(frozen=True)
class Localized:
    """Text in the default language, for a property that may hold translations."""

    text: str


class Unreadable(ValueError):
    pass


def parsed(data: bytes) -> Element:
    """Nothing is fetched or expanded: XMP has no use for a DTD, so text with one is refused."""
    with_dtd = Unreadable("it has a DTD")
    if b"<!DOCTYPE" in data.replace(b"\0", b""):
        raise with_dtd
    # Extended XMP may hold a whole picture as text, hence the huge tree.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, huge_tree=True)
    try:
        root = etree.fromstring(data if b"\0" in data[:4] else data.rstrip(b"\0").strip(), parser)
    except etree.XMLSyntaxError as error:
        raise Unreadable(f"it is not well-formed XML: {error.msg}") from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise with_dtd
    return root


class Packet:
    def __init__(self, data: bytes = b"") -> None:
        self._root = parsed(data if data.strip() else _BLANK)
        rdf = next(self._root.iter(_full("rdf:RDF")), None)
        if rdf is None:
            raise Unreadable("it holds no RDF")
        self._rdf = rdf

    def properties(self, name: str) -> list[Element]:
        return [each for holder in self._descriptions() for each in _named(holder, name)]

    def texts(self, name: str) -> list[str]:
        """A list's items. Some programs write a single one with no list around it."""
        return [value for holder in self._descriptions() for value in texts(holder, name)]

    def ensured(self, name: str) -> Element:
        """Made if it is not there."""
        if found := self.properties(name):
            return found[0]
        for holder in self._descriptions():
            if _full(name) in holder.attrib:
                return put(holder, name, str(holder.attrib.pop(_full(name))))
        prefix = name.partition(":")[0]
        return _child(self._home(prefix, NAMESPACES[prefix]), name)

    def everything(self) -> dict[str, Element]:
        """Each property by its `key`. One that is an attribute comes as an element, which is not in the tree."""
        found: dict[str, Element] = {}
        for holder in self._descriptions():
            for name, value in _attributes(holder):
                namespace = etree.QName(name).namespace
                declared = {prefix: uri for prefix, uri in holder.nsmap.items() if prefix and uri == namespace}
                found[_key(name)] = etree.Element(name, nsmap=declared)
                found[_key(name)].text = value
            found |= {_key(str(each.tag)): each for each in holder.iterchildren(etree.Element) if "}" in str(each.tag)}
        return found

    def set(self, name: str, value: Value) -> None:
        self.delete(key(name))
        _filled(self.ensured(name), value)

    def copy_in(self, foreign: Element) -> None:
        """Sets a property to what it is in another packet."""
        self.delete(_key(str(foreign.tag)))
        home = self._home(foreign.prefix or "ns", etree.QName(foreign).namespace or "")
        _on_a_new_line(home, copy.deepcopy(foreign))

    def delete(self, property_key: str) -> None:
        for holder in self._descriptions():
            for name in [name for name, _ in _attributes(holder) if _key(name) == property_key]:
                del holder.attrib[name]
            for each in [each for each in holder.iterchildren(etree.Element) if _key(str(each.tag)) == property_key]:
                self.remove(each)

    def remove(self, element: Element) -> None:
        """With the lists and the description that this leaves empty."""
        parent = element.getparent()
        if parent is None:
            return
        previous = element.getprevious()
        if previous is not None:
            previous.tail = element.tail
        parent.remove(element)
        is_list = parent.tag in _LISTS or element.tag in _LISTS
        if len(parent) == 0 and (is_list or parent.getparent() is self._rdf) and set(parent.attrib) <= _NO_CONTENT:
            self.remove(parent)

    def serialized(self) -> bytes:
        return bytes(etree.tostring(self._root.getroottree(), encoding="utf-8", xml_declaration=False)) + b"\n"

    def _descriptions(self) -> list[Element]:
        return list(self._rdf.iterchildren(etree.Element))

    def _home(self, prefix: str, namespace: str) -> Element:
        """The description for a namespace's properties."""
        home = next((each for each in self._descriptions() if namespace in each.nsmap.values()), None)
        if home is None:
            about = next((each.get(_full("rdf:about"), "") for each in self._descriptions()), "")
            home = etree.SubElement(
                self._rdf, _full("rdf:Description"), {_full("rdf:about"): about}, {prefix: namespace}
            )
            _on_a_new_line(self._rdf, home)
        return home


def key(name: str) -> str:
    """Names a property of any namespace, however a writer spells that."""
    return _key(_full(name))


def digest(element: Element) -> str:
    """Of what a property says, in whichever of RDF's forms and in whatever order."""
    return hashlib.sha256(_content(element).encode()).hexdigest()[:16]


def _content(element: Element) -> str:
    parts = [(_key(name), value.strip()) for name, value in _attributes(element)]
    for child in element.iterchildren(etree.Element):
        parts.append(("" if child.tag in _LISTS else _key(str(child.tag)), _content(child)))
    if len(parts) == 1 and parts[0][0] in ("", key("rdf:Description")):
        return parts[0][1]
    return hashlib.sha256(repr(sorted(parts)).encode()).hexdigest() if parts else member_text(element)


def _attributes(element: Element) -> list[tuple[str, str]]:
    """Those that are properties or fields."""
    named = ((str(name), str(value)) for name, value in element.items())
    return [
        (name, value) for name, value in named if etree.QName(name).namespace not in (None, NAMESPACES["rdf"], _XML)
    ]


def _key(tag: str) -> str:
    return tag.replace("/}", "}")


def members(array: Element) -> list[Element]:
    return [item for holder in array if holder.tag in _LISTS for item in holder.iterchildren(_full("rdf:li"))]


def member_text(item: Element) -> str:
    return text(item, "rdf:value") or "".join([item.text or "", *(each.tail or "" for each in item)]).strip()


def fields(structure: Element, name: str) -> list[Element]:
    return [each for holder in _holders(structure) for each in _named(holder, name)]


def entries(structure: Element, name: str) -> list[Element]:
    """The members of a field that is a list."""
    return [item for array in fields(structure, name) for item in members(array)]


def texts(structure: Element, name: str) -> list[str]:
    found = [holder.get(_full(name), "").strip() for holder in _holders(structure)]
    found += [member_text(item) for each in fields(structure, name) for item in members(each) or [each]]
    return [each for each in found if each]


def text(structure: Element, name: str) -> str:
    return next(iter(texts(structure, name)), "")


def localized_text(structure: Element, name: str) -> str:
    """In the default language, which not every writer puts first."""
    default = (each for each in entries(structure, name) if each.get(f"{{{_XML}}}lang") == "x-default")
    return next(map(member_text, default), "") or text(structure, name)


def put(structure: Element, name: str, value: Value) -> Element:
    """Adds a field, in whichever of RDF's three forms the structure has."""
    holder = _holders(structure)[-1]
    parent = holder.getparent()
    if holder.tag != _full("rdf:Description") and parent is not None and parent.tag != _full("rdf:RDF"):
        holder.set(_full("rdf:parseType"), "Resource")
        for field, _ in _attributes(holder):  # fields cannot be both attributes and children here
            etree.SubElement(holder, field).text = str(holder.attrib.pop(field))
    inner = [field.partition(":")[0] for field in value] if isinstance(value, Mapping) else []
    return _filled(_child(holder, name, *inner), value)


def append(array: Element, value: Value, form: str = "rdf:Bag") -> Element:
    """`form` is that of the list, if there is none yet."""
    holder = next((each for each in array if each.tag in _LISTS), None)
    if holder is None:
        single, array.text = (array.text or "").strip(), None
        holder = _child(array, form)
        if single:
            _child(holder, "rdf:li").text = single
    return _filled(_child(holder, "rdf:li"), value)


def _filled(element: Element, value: Value) -> Element:
    if isinstance(value, str):
        element.text = value
    elif isinstance(value, Localized):
        append(element, value.text, "rdf:Alt").set(f"{{{_XML}}}lang", "x-default")
    elif isinstance(value, list | tuple):
        for item in value:
            append(element, item, "rdf:Bag" if isinstance(value, list) else "rdf:Seq")
    else:
        for name, inner in value.items():
            put(element, name, inner)
    return element


def _child(parent: Element, name: str, *prefixes: str) -> Element:
    needed = dict.fromkeys([name.partition(":")[0], *prefixes])
    undeclared = {prefix: NAMESPACES[prefix] for prefix in needed if NAMESPACES[prefix] not in parent.nsmap.values()}
    return _on_a_new_line(parent, etree.SubElement(parent, _full(name), nsmap=undeclared))


def _on_a_new_line(parent: Element, child: Element) -> Element:
    """Makes it the last child."""
    if child.getparent() is None:
        parent.append(child)
    indent = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if (previous := child.getprevious()) is not None:
        previous.tail = (previous.tail or "").rstrip() + indent + " "
    else:
        parent.text = (parent.text or "").rstrip() + indent + " "
    child.tail = indent
    return child


def _holders(structure: Element) -> list[Element]:
    return [structure, *structure.iterchildren(_full("rdf:Description"))]


def _named(holder: Element, name: str) -> Iterator[Element]:
    prefix, _, local = name.partition(":")
    # Writers differ on whether a namespace ends with "/".
    bare = NAMESPACES[prefix].rstrip("/")
    return holder.iterchildren(f"{{{bare}}}{local}", f"{{{bare}/}}{local}")


def _full(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


_LISTS = {_full(name) for name in ("rdf:Bag", "rdf:Seq", "rdf:Alt")}
_NO_CONTENT = {_full("rdf:about")}
