"""Commands on a library's tags, each as a whole."""

from collections.abc import Iterator
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.operations import finish
from tagweave.cli.output import Record, counted, remark, show
from tagweave.v1.operations_pb2 import Merging
from tagweave.v1.tag_list_pb2 import Tag

Tags = Annotated[list[str], typer.Argument(metavar="TAG...")]
_COLUMNS = ["tag", "photos", "accepted", "suggested", "predicted", "blocked"]


def list_tags(
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Only tags that start with this.")] = "",
    contains: Annotated[str, typer.Option(metavar="TEXT", help="Only tags that hold this.")] = "",
    blocked: Annotated[bool, typer.Option("--blocked", help="Only the blocklist.")] = False,
    by_use: Annotated[bool, typer.Option("--by-use", help="Most photos first, instead of by name.")] = False,
    label: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """List each tag with its counts."""
    with connect() as client:
        found = client.tag_list.list(
            prefix=prefix,
            contains=contains,
            blocked_only=blocked,
            most_used_first=by_use,
            labels=options.labels_from(label),
        )
        show(map(_tag, found), _COLUMNS, as_json=as_json, empty="No tags.")


def rename(
    tag: Annotated[str, typer.Argument(metavar="TAG")], new_tag: Annotated[str, typer.Argument(metavar="NEW")]
) -> None:
    """Give a tag another name throughout the library. The old one becomes its alias."""
    with connect() as client:
        _report(finish(client, client.tag_list.rename(tag, new_tag), "Renaming").merging)


def merge(tags: Tags, into: Annotated[str, typer.Option(metavar="TAG", help="The tag that they become.")]) -> None:
    """Turn several tags into one, and their names into its aliases. It cannot be undone."""
    with connect() as client:
        _report(finish(client, client.tag_list.merge(tags, into), "Merging").merging)


def block(tags: Tags) -> None:
    """Stop the machine from giving these tags, and withdraw their suggestions. People may still write them."""
    with connect() as client:
        for tag in tags:
            done = finish(client, client.tag_list.block(tag), "Blocking").blocking
            remark(f"Blocked {done.tag}, and withdrew {counted(done.withdrawn_count, 'suggestion')}.")


def unblock(tags: Tags) -> None:
    """Let the machine give these tags again."""
    with connect() as client:
        for tag in tags:
            remark(f"Unblocked {client.tag_list.unblock(tag).tag}.")


def list_aliases(
    tag: Annotated[str, typer.Argument(metavar="[TAG]", help="Only the aliases of this tag.")] = "",
    label: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """List the former names that lead to a tag."""
    with connect() as client:
        found = client.tag_list.aliases(tag, labels=options.labels_from(label))
        rows: Iterator[Record] = ({"alias": each.alias, "tag": each.tag} for each in found)
        show(rows, ["alias", "tag"], as_json=as_json, empty="No aliases.")


def remove_aliases(aliases: Annotated[list[str], typer.Argument(metavar="ALIAS...")]) -> None:
    """Free former names, so that writing one starts a new tag. No tagging changes."""
    with connect() as client:
        for alias in aliases:
            client.tag_list.delete_alias(alias)
            remark(f"{alias} is no longer an alias.")


def _report(done: Merging) -> None:
    joined = f", and {done.merged_count} joined one that was there" if done.merged_count else ""
    remark(f"Now {done.into}: {counted(done.renamed_count, 'tagging')} moved{joined}.")
    if done.rejected_count:
        remark(
            f"Dropped {counted(done.rejected_count, 'suggestion')} where a person had rejected another of the names."
        )


def _tag(tag: Tag) -> Record:
    return {
        "tag": tag.tag,
        "photos": tag.photo_count,
        "accepted": tag.accepted_count,
        "suggested": tag.suggested_count,
        "predicted": tag.predicted_count,
        "blocked": tag.blocked,
    }
