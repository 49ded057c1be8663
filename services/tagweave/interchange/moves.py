"""Works out which photo has become which file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

from tagweave.domain.photos.images import stem_of
from tagweave.v1.photos_pb2 import StoredFile

MAX_FORMER_IDS = 1000  # the server's limit


def paired(lost: Mapping[str, str], found: Mapping[str, str]) -> dict[str, str]:
    """The new id for each old one, given the checksums of both. Of equal files, those with the likest paths pair up."""
    moves: dict[str, str] = {}
    olds, news = set(lost), set(found)
    deepest = max((photo_id.count("/") + 1 for photo_id in lost), default=0)
    for shared in range(deepest, -1, -1):  # the number of names at the end of the path that must be equal
        waiting: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for new in sorted(news, reverse=True):
            waiting[found[new], *new.split("/")[::-1][:shared]].append(new)
        for old in sorted(olds):
            if equal := waiting[lost[old], *old.split("/")[::-1][:shared]]:
                moves[old] = equal.pop()
        olds, news = olds - moves.keys(), news - set(moves.values())
    return moves


def chains(moves: Mapping[str, str]) -> Iterator[list[str]]:
    """Splits moves into lists of ids, in which each takes its photo from the next. A cycle ends with its first id."""
    source_of = {new: old for old, new in moves.items()}
    for first in [*sorted(source_of.keys() - moves.keys()), *sorted(source_of)]:
        chain = [first]
        while chain[-1] in source_of:
            chain.append(source_of.pop(chain[-1]))
        if chain[1:]:
            yield chain


def likely_originals(
    lost: Collection[StoredFile], new_ids: Collection[str], capture_time: Callable[[str], int | None]
) -> dict[str, list[str]]:
    """For each new file, the lost photos of which it may be an edit. Those with its capture time or name come first."""
    by_stem: defaultdict[str, list[str]] = defaultdict(list)
    by_time: defaultdict[int | None, list[str]] = defaultdict(list)
    for photo in lost:
        by_stem[stem_of(photo.photo_id)].append(photo.photo_id)
        if photo.HasField("capture_time"):
            by_time[photo.capture_time.seconds].append(photo.photo_id)
    every = [photo.photo_id for photo in lost]

    def originals(new: str, position: float) -> list[str]:
        """Renaming tends to keep the order, so of too many, those at about the file's own position are taken."""
        first = max(min(round(position * len(every)) - MAX_FORMER_IDS // 2, len(every) - MAX_FORMER_IDS), 0)
        likely = [*(by_time.get(capture_time(new), ()) if by_time else ()), *by_stem.get(stem_of(new), ())]
        return [*dict.fromkeys([*likely, *every[first : first + MAX_FORMER_IDS]])][:MAX_FORMER_IDS]

    return {new: originals(new, number / len(new_ids)) for number, new in enumerate(sorted(new_ids))}
