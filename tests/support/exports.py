"""Photos as a library exports them, for tests that write sidecars with no server."""

import hashlib
from dataclasses import replace

from tagweave.interchange.records import Exported, Keyword
from tagweave.interchange.sidecar_export import write_sidecars
from tagweave.v1.resources_pb2 import Photo


def tagged(photo_id, *keywords, library="us.", removed=(), file=None):
    """It is 80 by 40, and has the bytes of `file`, or else none."""

    def with_receipts(some):
        some = (Keyword(each) if isinstance(each, str) else each for each in some)
        return [replace(each, receipt=f"{library}pixels.{each.tag.encode().hex()}") for each in some]

    checksum = hashlib.sha256(file.read_bytes() if file else b"").hexdigest()
    photo = Photo(photo_id=photo_id, width=80, height=40, orientation=1, checksum=checksum)
    left_out = with_receipts(removed)
    obsolete = [each.tag.casefold() for each in left_out]
    return Exported(photo, with_receipts(keywords), library, left_out=left_out, obsolete_tags=obsolete)


def export(folder, *photos, force=False):
    return [each.outcome for each in write_sidecars(folder, photos, force=force)]
