"""When and where a photo was taken, by all that lies on disk: its sidecars, then its files, then its name."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tagweave.client import PhotoFile
from tagweave.domain.photos.capture import Capture, CaptureDate, Place
from tagweave.domain.photos.xmp import Xmp
from tagweave.interchange.file_metadata import metadata_in
from tagweave.interchange.name_dates import date_in_name
from tagweave.interchange.pairs import Pairs
from tagweave.interchange.sidecars import Neighbours
from tagweave.interchange.takeout import Takeout
from tagweave.v1 import photos_pb2 as pb

_MAX_SIDECAR_BYTES = 64 * 2**20


class Told(NamedTuple):
    """As the fields of PhotoUpload."""

    capture: Capture
    correction: Capture

    def added_to(self, file: PhotoFile) -> PhotoFile:
        return replace(file, capture=_message(self.capture), correction=_message(self.correction))


class Captures:
    """Reads photos in their folders, each of which is listed once."""

    def __init__(self, pairs: Pairs, remark: Callable[[str], None] = lambda text: None) -> None:
        self._pairs, self._remark = pairs, remark
        self._folders: dict[Path, tuple[Neighbours, Takeout]] = {}

    def of(self, file: Path) -> Told | None:
        """None if the file cannot be opened."""
        neighbours, takeout = self._listed(file.parent)
        files = [file, *self._pairs.raws_of(file)]
        try:
            from_takeout = takeout.capture_of(file.name)
        except ValueError as error:
            self._remark(str(error))
            from_takeout = Capture()
        sidecars = [sidecar for each in reversed(files) for sidecar in neighbours.sidecars_of(each.name)]
        return told_by(files, file.name, sidecars, from_takeout)

    def added_to(self, file: PhotoFile) -> PhotoFile:
        told = self.of(file.source) if isinstance(file.source, Path) else None
        return told.added_to(file) if told else file

    def _listed(self, folder: Path) -> tuple[Neighbours, Takeout]:
        if folder not in self._folders:
            names: list[str] = []
            with suppress(OSError):
                names = [path.name for path in folder.iterdir()]
            self._folders[folder] = Neighbours(folder), Takeout(folder, names)
        return self._folders[folder]


def told_by(files: Sequence[Path], name: str, sidecars: Sequence[Path], from_takeout: Capture) -> Told | None:
    """`files` are the photo's and then its RAW files. Later sidecars count as later edits."""
    first, *others = map(metadata_in, files)
    if first is None:
        return None
    inside = [first, *filter(None, others)]
    in_files = [date for each in inside for date in each.dates]
    dates = [*in_files, *filter(None, [date_in_name(name)])]
    places = [place for each in inside if (place := each.capture.place)]
    own = Capture(dates[0].refined(dates) if dates else None, next(iter(places), None))
    packets = [_packet(path) for path in reversed(sidecars)]
    stated = [*(date for each in packets for date in _stated(each, in_files)), *filter(None, [from_takeout.date])]
    # Programs fill a sidecar with what the file says, so the one that says something else has the correction.
    date = next((each for each in stated if not _repeats(each, dates)), next(iter(stated), None))
    moved = [place for place in (*(each.place for each in packets), from_takeout.place) if place]
    place = next((each for each in moved if not any(_is_at(each, other) for other in places)), None)
    return Told(own, Capture(date and date.refined([*stated, *dates]), place or (own.place if moved else None)))


def _stated(packet: Xmp, in_files: Sequence[CaptureDate]) -> list[CaptureDate]:
    """A date of scanning that is only copied from the file stands for the file's date of taking."""
    return packet.taken or [in_files[0] if _repeats(date, in_files) else date for date in packet.digitised]


def _repeats(date: CaptureDate, others: Sequence[CaptureDate]) -> bool:
    return any(date.precision <= other.precision and date.agrees_with(other) for other in others)


def _is_at(one: Place, other: Place) -> bool:
    """To about a metre, since each format rounds in its own way."""
    return all(abs(a - b) < 1e-5 for a, b in zip(one, other, strict=True))


def _packet(sidecar: Path) -> Xmp:
    with suppress(OSError):  # reading its keywords reports it
        if sidecar.is_file() and sidecar.stat().st_size <= _MAX_SIDECAR_BYTES:
            return Xmp(sidecar.read_bytes())
    return Xmp()


def _message(capture: Capture) -> pb.Capture:
    message = pb.Capture(date=str(capture.date or ""))
    if capture.place:
        message.place.latitude, message.place.longitude = capture.place
    return message
