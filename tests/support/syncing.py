"""Edits sidecars as other programs do, and reads what they then hold."""

from tagweave.interchange.metadata import rdf
from tagweave.interchange.metadata.keyword_lists import WRITTEN
from tagweave.v1.tags_pb2 import TAG_STATE_ACCEPTED


def edit(sidecar, *, add=(), remove=(), lists=WRITTEN, drop=()):
    """`drop` names whole properties."""
    packet = rdf.Packet(sidecar.read_bytes() if sidecar.exists() else b"")
    for name in lists:
        for item in [item for holder in packet.properties(name) for item in rdf.members(holder)]:
            if rdf.member_text(item) in remove:
                packet.remove(item)
        for text in add:
            rdf.append(packet.ensured(name), text)
    for name in drop:
        packet.delete(rdf.key(name))
    sidecar.write_bytes(packet.serialized())


def keywords(sidecar, name="digiKam:TagsList"):
    return set(rdf.Packet(sidecar.read_bytes()).texts(name)) if sidecar.exists() else set()


def accepted(client, photo_id):
    return {each.tag for each in client.tags.list(photo_id, states=[TAG_STATE_ACCEPTED])}


def tree(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}
