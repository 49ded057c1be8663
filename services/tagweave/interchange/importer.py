"""Sends entries to a library: the photos first, then the tags of those that arrived."""

import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagweave import client as api
from tagweave.interchange.captures import Captures
from tagweave.interchange.folder_upload import FolderUpload
from tagweave.interchange.frames import Frame, agreed_frame, possible_frames, rounded, size_in, upright
from tagweave.interchange.pair_keywords import read_pair
from tagweave.interchange.pairs import Pairs
from tagweave.interchange.records import Entry, Keyword, Sent
from tagweave.interchange.s3.paths import known_checksum
from tagweave.interchange.sidecars import Neighbours
from tagweave.v1 import interchange_pb2 as pb
from tagweave.v1.resources_pb2 import Photo

TAKEN = "another picture is stored under this id; with --replace this one takes its place, without its tags"
_LABELLED = "it is stored with another value for one of its labels; --replace changes that"


@dataclass
class _Arrival:
    """The entries for one photo."""

    entries: list[Entry] = field(default_factory=list)
    file: Path | None = None
    labels: dict[str, str] = field(default_factory=dict)
    photo: Photo | None = None  # once it is stored


class Importer:
    def __init__(self, client: api.Client, entries: Iterable[Entry], remark: Callable[[str], None]) -> None:
        self.failures: list[Entry] = []  # each with its fault
        self.tags: Counter[pb.ImportOutcome.ValueType] = Counter()
        self._client = client
        self._remark = remark
        self._folders: dict[Path, Neighbours] = {}
        self._pairs = Pairs()
        self._captures = Captures(self._pairs, remark)
        self._arrivals: dict[str, _Arrival] = {}
        self._faults: dict[str, str] = {}
        for entry in entries:
            self._gather(entry)

    def __len__(self) -> int:
        return len(self._arrivals)

    def send_photos(
        self, *, replacing: bool, root: Path | None = None, checked: Callable[[], None] = lambda: None
    ) -> Iterator[Sent]:
        """`root` is the folder that the ids are paths in, if they are. `checked` is as in `FolderUpload.send`."""
        files = []
        for photo_id, arrival in self._arrivals.items():
            if not arrival.entries:
                yield Sent(photo_id, "failed", self._faults[photo_id])
                continue
            try:
                source = arrival.file or api.Stored(self._client.photos.get(photo_id).checksum)
            except (api.NotFound, api.InvalidArgument) as error:
                missing = "the library has no such photo, and no file was found for it; --images names their folder"
                yield self._fail_photo(photo_id, missing if isinstance(error, api.NotFound) else str(error))
                continue
            albums = list(dict.fromkeys(album for entry in arrival.entries for album in entry.albums))
            file = api.PhotoFile(photo_id, source, arrival.labels, albums, replacing, bool(arrival.file))
            files.append(replace(file, checksum=known_checksum(arrival.file)) if arrival.file else file)
        if root or replacing:  # a picture that is replaced may turn up under another id
            results = FolderUpload(self._client, root, files, self._pairs, self._captures).send(checked)
        else:
            results = self._client.photos.add_all(map(self._captures.added_to, files))
        for result in results:
            photo_id = result.file.photo_id
            if photo_id not in self._arrivals and isinstance(result.file.source, Path):  # a RAW file that did not pair
                self._gather(Entry(photo_id, result.file.source))
            if result.error:
                yield self._fail_photo(photo_id, _explained(result.error))
            else:
                arrival = self._arrivals[photo_id]
                arrival.photo = result.photo
                outcome = "moved" if result.former_id else result.outcome
                kept = result.edited, result.former_id, result.dropped_tagging_count
                yield Sent(arrival.entries[0].photo_id, outcome, "", *kept)

    def send_tags(self, *, with_metadata: bool, progress: Callable[[], None] = lambda: None) -> None:
        """`progress` is called for each photo."""
        stored = [(each, each.photo) for each in self._arrivals.values() if each.photo]
        usual = agreed_frame(
            possible_frames(entry.canvas.size, photo)
            for arrival, photo in stored
            for entry in arrival.entries
            if entry.canvas and photo.orientation > 1
        )
        waiting: deque[tuple[Entry, Keyword]] = deque()

        def tags() -> Iterator[pb.ImportedTag]:
            for arrival, photo in stored:
                sent = [(entry, pair) for entry in arrival.entries for pair in self._on_photo(entry, photo, usual)]
                if with_metadata and arrival.file:
                    own = Entry(photo.photo_id, arrival.file)
                    sent += [(own, (each, each)) for each in self._in_files(own, arrival.file, photo)]
                for entry, (given, placed) in sent:
                    waiting.append((entry, given))
                    yield pb.ImportedTag(photo_id=photo.photo_id, checksum=photo.checksum, keyword=placed.message())
                progress()

        for result in self._client.interchange.import_tags(tags()):
            entry, keyword = waiting.popleft()
            self.tags[result.outcome] += not keyword.copy_of or result.outcome == pb.IMPORT_OUTCOME_ADDED
            if result.HasField("error"):
                self._fail_tag(entry, keyword, result.error.message)

    def _gather(self, entry: Entry) -> None:
        if entry.fault and not (entry.photo_id or entry.cells):  # a part of a data set that names no photo
            self._fail(entry, entry.fault)
            return
        photo_id = unicodedata.normalize("NFC", entry.photo_id)
        arrival = self._arrivals.setdefault(photo_id, _Arrival())
        fault = entry.fault
        if entry.file and arrival.file and entry.file != arrival.file and not _same_file(entry.file, arrival.file):
            fault = fault or f"{arrival.file} has this id already"
        if twice := [name for name, value in entry.labels.items() if arrival.labels.get(name, value) != value]:
            fault = fault or f"labels: {twice[0]!r} is given two values, and a photo has one"
        if fault:
            self._faults[photo_id] = fault
            self._fail(entry, fault)
        else:
            arrival.entries.append(entry)
            arrival.file = arrival.file or entry.file
            arrival.labels |= entry.labels

    def _on_photo(self, entry: Entry, photo: Photo, usual: Frame | None) -> Iterator[tuple[Keyword, Keyword]]:
        """Each keyword as given, and with its box on the upright photo."""
        canvas = entry.canvas
        frames = possible_frames(canvas.size, photo) if canvas else []
        wanted = (canvas and canvas.frame) or usual
        if len(frames) > 1 and not wanted and photo.orientation > 1 and any(each.box for each in entry.keywords):
            self._say(entry, "its boxes are taken to follow the EXIF orientation; if not, use --boxes-on stored")
        for keyword in entry.keywords:
            if not (canvas and keyword.box):
                yield keyword, keyword
                continue
            if frames:
                frame = wanted if wanted and wanted in frames else frames[0]
                size = (1, 1) if canvas.relative else canvas.size or size_in(photo, frame)
                box = rounded(upright(keyword.box, size, frame, photo))
                if box.area:
                    yield keyword, replace(keyword, box=box)
                    continue
            cause = "lies outside the photo" if frames else "was drawn on a picture of another shape"
            self.tags[pb.IMPORT_OUTCOME_UNSPECIFIED] += 1
            self._fail_tag(entry, keyword, f"box: {keyword.box} {cause}")

    def _in_files(self, entry: Entry, file: Path, photo: Photo) -> list[Keyword]:
        try:
            if file.parent not in self._folders:
                self._folders[file.parent] = Neighbours(file.parent)
            reading = read_pair(file, self._pairs.raws_of(file), self._folders[file.parent], photo, with_copies=True)
        except OSError as error:
            self._fail(entry, f"its keywords cannot be read: {error.strerror}")
            return []
        for text in dict.fromkeys(reading.remarks):
            self._say(entry, text)
        return reading.keywords + reading.copies

    def _fail_photo(self, photo_id: str, fault: str) -> Sent:
        first, *others = self._arrivals[photo_id].entries
        self._fail(first, fault)
        self.failures += [replace(entry, fault=fault) for entry in others]
        return Sent(first.photo_id, "failed", fault)

    def _fail_tag(self, entry: Entry, keyword: Keyword, fault: str) -> None:
        """A row is kept whole, and once."""
        if not (entry.cells and self.failures and self.failures[-1].cells is entry.cells):
            self._fail(replace(entry, keywords=[keyword]), fault)

    def _fail(self, entry: Entry, fault: str) -> None:
        self._say(entry, fault)
        self.failures.append(replace(entry, fault=fault))

    def _say(self, entry: Entry, text: str) -> None:
        self._remark(": ".join(filter(None, [entry.place, entry.photo_id, text])))


def _explained(error: api.TagweaveError) -> str:
    """In the command line's words."""
    if not isinstance(error, api.AlreadyExists) or "ask to replace" not in str(error):
        return str(error)
    return _LABELLED if str(error).startswith("labels:") else TAKEN


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
