"""Commands on tags, boxes and review."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import corrections, options
from tagweave.cli.connection import connect
from tagweave.cli.output import Record, counted, edges, remark, show, word
from tagweave.client import Client, FailedPrecondition, NotFound
from tagweave.domain.errors import InvalidArgument
from tagweave.domain.tags.history import Source, State
from tagweave.v1 import resources_pb2, tags_pb2

_ID_HELP = "As `tags` and `review` show it. ID@ETAG, with the etag from --json, also states what you saw."
TaggingId = Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP)]
TaggingIds = Annotated[list[str], typer.Argument(metavar="ID...", help=_ID_HELP)]
Overrule = Annotated[bool, typer.Option("--overrule", help="Do it even where another person has decided otherwise.")]
BoxId = Annotated[str, typer.Argument(metavar="ID", help="A box's id, as `boxes list` shows it.")]
OnlyTag = Annotated[str, typer.Option("--tag", metavar="TEXT", help="Only this tag.")]
OnlyOperation = Annotated[str, typer.Option("--operation", metavar="ID", help="Only what this operation tagged.")]
OnlyUser = Annotated[str, typer.Option("--user", metavar="NAME", help="Only what this user wrote or started.")]
OnlySource = Annotated[Source | None, typer.Option("--source", help="Only tags from this source.")]
OnlyAlbum = Annotated[str, typer.Option("--album", metavar="ID", help="Only this album.")]
Score = Annotated[float | None, typer.Option(min=0, max=1, metavar="S")]
OnlyReviewer = Annotated[str, typer.Option("--reviewer", metavar="NAME", help="Only what this user reviewed last.")]
_TIME_HELP = "such as 2026-03-01 or 2026-03-01T14:30Z. It is local unless it names a zone."
Since = Annotated[str, typer.Option("--reviewed-since", metavar="TIME", help=f"Only reviews from a time, {_TIME_HELP}")]
Before = Annotated[str, typer.Option("--reviewed-before", metavar="TIME", help="Only reviews before a time.")]
Next = Annotated[
    int | None,
    typer.Option("--next", min=1, max=1000, metavar="N", help="Only the N whose answers would teach the most."),
]

_COLUMNS = ["id", "photo", "tag", "parents", "box", "source", "state", "decided_by", "score", "reviewer", "review_time"]
_BOX_COLUMNS = ["id", "photo", "box", "drawn_by"]
_REVIEWS_A_CALL = 1000


def tag(
    photo: options.Photo,
    tag: options.Tag,
    box: Annotated[str | None, options.BOX_OPTION] = None,
    as_json: options.Json = False,
) -> None:
    """Store one tag, on a box or on the whole photo."""
    with connect() as client:
        stored = client.tags.create(photo, tag, None if box is None else options.box_from(box))
    show([_tagging(stored)], _COLUMNS, as_json=as_json)


def tags(
    photo: options.AnyPhoto = "",
    tag: OnlyTag = "",
    state: Annotated[
        list[State] | None,
        typer.Option(
            help="Suggested and accepted by default, or accepted and rejected among reviews. May be repeated."
        ),
    ] = None,
    operation: OnlyOperation = "",
    user: OnlyUser = "",
    source: OnlySource = None,
    album: OnlyAlbum = "",
    min_score: Score = None,
    max_score: Score = None,
    reviewer: OnlyReviewer = "",
    since: Since = "",
    before: Before = "",
    label: options.Only = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """List tags. `--sheet` draws those that have a box: the accepted ones, unless `--state` names others."""
    states = [tags_pb2.TagState.Value(f"TAG_STATE_{each.name}") for each in state or ()]
    with connect() as client:
        found = client.tags.list(
            photo,
            tag=tag,
            states=states,
            operation_id=operation,
            labels=options.labels_from(label),
            user=user,
            source=_source(source),
            album_id=album,
            min_score=min_score,
            max_score=max_score,
            reviewer=reviewer,
            reviewed_since=_time(since, "--reviewed-since"),
            reviewed_before=_time(before, "--reviewed-before"),
        )
        rows = list(found) if sheet else found
        show(map(_tagging, rows), _COLUMNS, as_json=as_json, empty="No tags.")
        if sheet:
            drawn = states or [tags_pb2.TAG_STATE_ACCEPTED]
            _draw(client, [each for each in rows if each.HasField("box") and each.state in drawn], sheet)


def review(
    tag: OnlyTag = "",
    count: Next = None,
    operation: OnlyOperation = "",
    user: OnlyUser = "",
    source: OnlySource = None,
    album: OnlyAlbum = "",
    min_score: Score = None,
    max_score: Score = None,
    reviewer: OnlyReviewer = "",
    since: Since = "",
    before: Before = "",
    label: options.Only = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """List the suggestions that wait for `accept` or `reject`, best first; or the reviews of a person or a time.

    Automatic predictions are left out. `--next` asks about a few of them, and `--source predicted` lists them all.
    """
    past = bool(reviewer or since or before)
    states, labels = [] if past else [tags_pb2.TAG_STATE_SUGGESTED], options.labels_from(label)
    if count and (past or operation or user or min_score is not None or max_score is not None):
        raise InvalidArgument("--next", "takes no filter but --tag, --source, --album and --label")
    with connect() as client:
        found = list(
            client.tags.questions(count, tag=tag, labels=labels, album_id=album, source=_source(source))
            if count
            else client.tags.list(
                tag=tag,
                states=states,
                operation_id=operation,
                labels=labels,
                user=user,
                source=_source(source),
                album_id=album,
                min_score=min_score,
                max_score=max_score,
                best_first=True,
                reviewer=reviewer,
                reviewed_since=_time(since, "--reviewed-since"),
                reviewed_before=_time(before, "--reviewed-before"),
            )
        )
        columns = ["id", "photo", "tag", "box", "score", *(("state", "reviewer", "review_time") if past else ())]
        show(map(_tagging, found), columns, as_json=as_json, empty="No reviews." if past else "Nothing to review.")
        if not (found or past or count or as_json) and client.tags.questions(1, tag=tag, labels=labels, album_id=album):
            remark("To teach the tagger, answer a few questions from `tagweave review --next 10`.")
        if sheet:
            _draw(client, found, sheet)


def _draw(client: Client, taggings: list[tags_pb2.Tagging], sheet: Path) -> None:
    from tagweave.cli.sheet import Tile, draw_sheet

    draw_sheet(client, [Tile.of(each) for each in taggings], sheet)


def accept(ids: TaggingIds, overrule: Overrule = False, as_json: options.Json = False) -> None:
    """Confirm tags. An undo leaves them. One that another person has rejected is reported and left."""
    _decide("accept", ids, overrule=overrule, as_json=as_json)


def reject(ids: TaggingIds, overrule: Overrule = False, as_json: options.Json = False) -> None:
    """Reject tags, and keep the machine from them. One that another person has accepted is reported and left."""
    _decide("reject", ids, overrule=overrule, as_json=as_json)


def _decide(verdict: str, ids: list[str], *, overrule: bool, as_json: bool) -> None:
    """As JSON there is a line for each id. The table has those that were recorded."""
    refused: list[tags_pb2.ReviewResult] = []

    def records() -> Iterator[Record]:
        for first in range(0, len(ids), _REVIEWS_A_CALL):
            batch = map(_seen, ids[first : first + _REVIEWS_A_CALL])
            for each in client.tags.review_each(**{verdict: batch}, overrule=overrule):
                outcome = word(tags_pb2.ReviewResult.Outcome, each.outcome)
                if outcome != "recorded":
                    refused.append(each)
                if as_json or outcome == "recorded":
                    now = _tagging(each.tagging) if each.HasField("tagging") else {"id": each.tagging_id}
                    yield {**now, "outcome": outcome, "reason": each.reason or None}

    with connect() as client:
        show(records(), _COLUMNS, as_json=as_json)
    for each in refused:
        which = f" ({each.tagging.tag!r} on {each.tagging.photo_id})" if each.HasField("tagging") else ""
        kind = word(tags_pb2.ReviewResult.Outcome, each.outcome).replace("_", " ")
        remark(f"{each.tagging_id}{which}: {kind}: {each.reason}")
    if refused:
        open_to_overrule = (tags_pb2.ReviewResult.OUTCOME_CONFLICT, tags_pb2.ReviewResult.OUTCOME_CHANGED)
        advice = " Add --overrule to decide anyway." * any(each.outcome in open_to_overrule for each in refused)
        remark(f"{len(refused)} of {counted(len(ids), 'tag')} not {verdict}ed.{advice}")
        raise typer.Exit(1)


def rename(
    tagging_id: TaggingId,
    tag: options.Tag,
    overrule: Overrule = False,
    propagated: corrections.Propagated = False,
    as_json: options.Json = False,
) -> None:
    """Put another tag in the place of one."""
    with connect() as client:
        renamed = client.tags.rename(_seen(tagging_id), tag, overrule=overrule)
        show([_tagging(renamed)], _COLUMNS, as_json=as_json)
        corrections.offer(client, [renamed.correction] if renamed.HasField("correction") else [], taken=propagated)


def untag(ids: TaggingIds, overrule: Overrule = False) -> None:
    """Delete tags. The machine does not put a tag of its own back."""
    kept = 0
    with connect() as client:
        for tagging in map(_seen, ids):
            try:
                client.tags.delete(tagging, overrule=overrule)
                remark(f"Deleted {tagging.tagging_id}.")
            except (FailedPrecondition, NotFound) as error:
                kept += 1
                remark(f"{tagging.tagging_id}: {str(error).removeprefix('tagging_id: ')}")
    if kept:
        remark(f"{kept} of {counted(len(ids), 'tag')} not deleted.")
        raise typer.Exit(1)


def list_boxes(photo: options.AnyPhoto = "", as_json: options.Json = False) -> None:
    """List boxes."""
    with connect() as client:
        show(map(_box, client.tags.boxes(photo)), _BOX_COLUMNS, as_json=as_json, empty="No boxes.")


def redraw_box(
    box_id: BoxId, box: options.BoxText, propagated: corrections.Propagated = False, as_json: options.Json = False
) -> None:
    """Give a box a new outline."""
    with connect() as client:
        redrawn = client.tags.redraw_box(box_id, options.box_from(box))
        show([_box(redrawn)], _BOX_COLUMNS, as_json=as_json)
        corrections.offer(client, redrawn.corrections, taken=propagated)


def delete_box(box_id: BoxId, overrule: Overrule = False) -> None:
    """Delete a box and its tags."""
    with connect() as client:
        client.tags.delete_box(box_id, overrule=overrule)
    remark(f"Deleted {box_id}.")


def _seen(text: str) -> tags_pb2.Tagging:
    tagging_id, _, etag = text.partition("@")
    return tags_pb2.Tagging(tagging_id=tagging_id, etag=etag)


def _time(text: str, option: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).astimezone() if text else None
    except (ValueError, OverflowError):
        raise InvalidArgument(option, f"{text!r} is not a time, such as 2026-03-01 or 2026-03-01T14:30Z") from None


def _source(source: Source | None) -> "tags_pb2.TagSource.ValueType":
    return tags_pb2.TagSource.Value(f"TAG_SOURCE_{source.name if source else 'UNSPECIFIED'}")


def _tagging(tagging: tags_pb2.Tagging) -> Record:
    return {
        "photo": tagging.photo_id,
        "tag": tagging.tag,
        "parents": list(tagging.parents),
        "box": edges(tagging.box) if tagging.HasField("box") else None,
        "source": word(tags_pb2.TagSource, tagging.source),
        "state": word(tags_pb2.TagState, tagging.state),
        "decided_by": word(resources_pb2.Actor, tagging.decided_by),
        "score": tagging.score,
        "user": tagging.user,
        "id": tagging.tagging_id,
        "box_id": tagging.box_id or None,
        "operation": tagging.operation_id or None,
        "reviewer": tagging.reviewer or None,
        "review_time": tagging.review_time.ToJsonString() if tagging.HasField("review_time") else None,
        "etag": tagging.etag,
    }


def _box(box: tags_pb2.PhotoBox) -> Record:
    return {
        "id": box.box_id,
        "photo": box.photo_id,
        "box": edges(box.box),
        "drawn_by": word(resources_pb2.Actor, box.drawn_by),
    }
