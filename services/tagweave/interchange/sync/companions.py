"""The files that belong with a photo's file, so that a change to any of them is a change to the photo."""

from pathlib import Path

from tagweave.interchange.pairs import paired_names
from tagweave.interchange.sidecars import Neighbours
from tagweave.interchange.sync.snapshots import Folder
from tagweave.interchange.sync.state import Stamps
from tagweave.interchange.takeout import Takeout


class Companions:
    """Of the files in one folder, by their names alone."""

    def __init__(self, top: Path, folder: Folder) -> None:
        self.neighbours = Neighbours(top / folder.path)
        self._folder = folder
        self._takeout = Takeout(top / folder.path, folder.stamps)
        self._raws = paired_names(folder.stamps)
        self._jpegs = {raw: [jpeg] for jpeg, raws in self._raws.items() for raw in raws}

    def jpegs_of(self, raw: str) -> list[str]:
        """The one that a RAW file may be paired with, if any."""
        return self._jpegs.get(raw, [])

    def stamps_of(self, name: str) -> Stamps:
        """With an empty stamp for a sidecar that is yet to be written."""
        names = [name, *self.jpegs_of(name), *(each.name for each in self._takeout.files_for(name))]
        for picture in (name, *self._raws.get(name, ())):
            sidecars = (*self.neighbours.sidecars_of(picture), *self.neighbours.sidecars_to_write(picture))
            names += [picture, *(each.name for each in sidecars)]
        return {each: self._folder.stamps.get(each, "") for each in names}
