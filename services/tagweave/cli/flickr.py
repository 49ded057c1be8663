"""The command that builds groups from Flickr."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, counted, remark, show
from tagweave.cli.progress import progress_bar
from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.identity import checked_text
from tagweave.interchange.flickr.api import Flickr, FlickrGroup
from tagweave.interchange.flickr.licences import OPEN_KINDS, LicenceKind
from tagweave.interchange.flickr.pools import PoolCopier, PoolOptions
from tagweave.interchange.flickr.transport import CALLS_AN_HOUR, Refused, Transport
from tagweave.runtime.settings import Settings

_OUTCOMES = ["added", "reused", "kept", "other_licence", "unusable", "failed"]


def flickr(
    searches: Annotated[
        list[str] | None, typer.Argument(metavar="[WORDS]...", help='Each is one search, such as "rome italy".')
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NSID", help="A group by its Flickr id. May be repeated.")
    ] = None,
    groups: Annotated[int, typer.Option(min=1, help="Groups from each search.")] = 10,
    photos: Annotated[int, typer.Option(min=1, help="Photos in each group.")] = 200,
    pages: Annotated[int, typer.Option(min=1, help="Pages of 500 photos to look through in each pool.")] = 20,
    licence: Annotated[
        list[LicenceKind] | None,
        typer.Option("--licence", "--license", help="May be repeated. By default: by, by-sa and public-domain."),
    ] = None,
    rate: Annotated[
        int, typer.Option(min=1, help="At most this many API calls an hour, and as many downloads.")
    ] = CALLS_AN_HOUR,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the groups that are found.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add Flickr groups to learn from, with each photo's tags, owner and licence.

    TAGWEAVE_FLICKR_KEY holds your API key. Run it again to resume: no stored photo is fetched twice.
    """
    if not (searches or group):
        raise InvalidArgument("flickr", "give words to search for, or --group")
    source = _flickr(rate)
    if dry_run:
        found, failures = _find(source, searches or [], group or [], groups)
        show(map(vars, found), ["nsid", "name"], as_json=as_json)
        raise typer.Exit(1 if failures else 0)
    totals = Counter[str]()

    def records() -> Iterator[Record]:
        with progress_bar("Groups", len(found)) as update:
            for each in found:
                outcomes, cause = Counter[str](), None
                try:
                    outcomes = copier.copy(each)
                except Refused as error:
                    cause = str(error)
                    remark(f"{copier.group_id(each)}: {cause}")
                totals.update(outcomes, refused=bool(cause))
                update(advance=1)
                yield {"group": copier.group_id(each), **{name: outcomes[name] for name in _OUTCOMES}, "error": cause}

    with connect() as client:
        copier = PoolCopier(source, client, PoolOptions(photos, pages, licence or OPEN_KINDS), remark)
        found, failures = _find(source, searches or [], group or [], groups)
        show(records(), ["group", *_OUTCOMES], as_json=as_json)
    remark(f"Added {counted(totals['added'] + totals['reused'], 'photo')} from {counted(len(found), 'pool')}.")
    raise typer.Exit(1 if failures or totals["failed"] or totals["refused"] else 0)


def _flickr(rate: int) -> Flickr:
    settings = Settings()
    key = settings.flickr_key.get_secret_value().strip() if settings.flickr_key else ""
    if not key:
        raise InvalidArgument(
            "TAGWEAVE_FLICKR_KEY", "must hold your Flickr API key; a new key needs a paid Pro account"
        )
    if not (key.isascii() and key.isalnum()):
        raise InvalidArgument("TAGWEAVE_FLICKR_KEY", "holds characters that no key has")
    return Flickr(Transport(str(settings.flickr_endpoint), key, rate, remark))


def _find(source: Flickr, searches: list[str], nsids: list[str], limit: int) -> tuple[list[FlickrGroup], int]:
    """Each group once, and the number of searches and ids that gave none."""
    asked = [(checked_text(words, "WORDS", 1024), True) for words in searches]
    asked += [(checked_text(nsid, "--group", 50), False) for nsid in nsids]
    found: dict[str, FlickrGroup] = {}
    failures = 0
    for text, is_search in asked:
        try:
            some = list(itertools.islice(source.search_groups(text), limit)) if is_search else [source.group(text)]
            cause = "no group matches"
        except Refused as error:
            some, cause = [], str(error)
        if not some:
            failures += 1
            remark(f"{text}: {cause}")
        found |= {each.nsid: each for each in some}
    return list(found.values()), failures
