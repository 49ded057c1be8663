"""Commands that list and delete what the server holds."""

from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.operations import finish
from tagweave.cli.output import Record, counted, remark, show, word
from tagweave.v1.libraries_pb2 import Library
from tagweave.v1.photos_pb2 import FoundPhoto
from tagweave.v1.resources_pb2 import Photo

Name = Annotated[str, typer.Argument(metavar="ID")]
NewName = Annotated[str, typer.Argument(metavar="NEW_ID")]
_PHOTO_COLUMNS = ["photo", "width", "height", "albums", "labels"]
_LIBRARY_COLUMNS = ["library", "photos", "suggest_only", "auto_predict", "accept_above"]


def list_photos(
    tag: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Only photos with this tag. May be repeated.")
    ] = None,
    album: Annotated[str, typer.Option(metavar="ID", help="Only this album.")] = "",
    label: options.Only = None,
    missing: Annotated[bool, typer.Option("--missing", help="List those whose files are gone instead.")] = False,
    as_json: options.Json = False,
) -> None:
    """List photos, or search them by accepted tag."""
    with connect() as client:
        found = client.photos.list(tags=tag or (), album_id=album, labels=options.labels_from(label), missing=missing)
        show(map(_photo, found), _PHOTO_COLUMNS, as_json=as_json, empty="No photos.")


def search_photos(
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    album: Annotated[str, typer.Option(metavar="ID", help="Only this album.")] = "",
    label: options.Only = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 100,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Score the looks of every photo.")] = False,
    as_json: options.Json = False,
) -> None:
    """Search photos by the words of their tags, ids and albums, and by what they look like."""
    with connect() as client:
        page = client.photos.search_page(
            " ".join(words), album_id=album, labels=options.labels_from(label), page_size=limit, exhaustive=exhaustive
        )
    records = (
        {**_photo(each.photo), "matched": word(FoundPhoto.Reason, each.reason), "score": each.score}
        for each in page.photos
    )
    hint = "" if page.searched_looks else " Searching by looks needs a server with TAGWEAVE_ENCODER=siglip."
    show(records, ["photo", "matched", "score", "albums"], as_json=as_json, empty=f"No photos.{hint}")
    if page.next_page_token:
        remark(f"There are more than these {limit}; see --limit.")
    if page.pending_photo_count:
        remark(f"The looks of {counted(page.pending_photo_count, 'photo')} were not searched.")
    if page.approximate:
        remark("Only the likeliest photos' looks were scored; see --exhaustive.")


def anonymise_user(user: Annotated[str, typer.Argument(metavar="USER")]) -> None:
    """Put a random name in the place of a user's, throughout the library. Their tags and reviews stay."""
    with connect() as client:
        done = client.users.anonymise(user)
    taggings, operations = counted(done.tagging_count, "tagging"), counted(done.operation_count, "operation")
    remark(f"The name is gone from {taggings} and {operations}.")


def rename_photo(name: Name, new_name: NewName) -> None:
    """Give a photo another id. It keeps everything. Your file is not touched, and `import` follows one that moves."""
    with connect() as client:
        client.photos.rename(name, new_name)


def delete_photos(photos: Annotated[list[str], typer.Argument(metavar="PHOTO...")]) -> None:
    """Delete photos with their boxes and tags. Your files are not touched."""
    with connect() as client:
        for photo in photos:
            client.photos.delete(photo)
            remark(f"Deleted {photo}.")


def list_albums(label: options.Only = None, as_json: options.Json = False) -> None:
    """List albums."""
    with connect() as client:
        found = client.albums.list(labels=options.labels_from(label))
        records = ({"album": each.album_id, "photos": each.photo_count} for each in found)
        show(records, ["album", "photos"], as_json=as_json, empty="No albums.")


def rename_album(name: Name, new_name: NewName) -> None:
    """Give an album another id. It keeps its photos, and stays a group if it is one."""
    with connect() as client:
        client.albums.rename(name, new_name)


def delete_album(name: Name) -> None:
    """Delete an album. Its photos stay, and a group that was made of it goes."""
    with connect() as client:
        client.albums.delete(name)


def list_libraries(as_json: options.Json = False) -> None:
    """List libraries."""
    with connect() as client:
        show(map(_library, client.libraries.list()), _LIBRARY_COLUMNS, as_json=as_json, empty="No libraries.")


AutoPredict = Annotated[
    bool | None,
    typer.Option("--auto-predict/--no-auto-predict", help="Whether to predict tags and learn from reviews unasked."),
]
AcceptAbove = Annotated[
    float | None,
    typer.Option(metavar="S", help="The machine accepts predictions above this score: 0.5 to below 1, or 0 for none."),
]


def create_library(name: Name, auto_predict: AutoPredict = True, accept_above: AcceptAbove = 0) -> None:
    """Create a library. Other commands use it when TAGWEAVE_LIBRARY names it."""
    with connect() as client:
        client.libraries.create(name, auto_predict=bool(auto_predict), accept_above=accept_above or 0)


def set_library(
    name: Name,
    suggest_only: Annotated[
        bool | None,
        typer.Option("--suggest-only/--no-suggest-only", help="Whether every match waits for review, however sure."),
    ] = None,
    auto_predict: AutoPredict = None,
    accept_above: AcceptAbove = None,
    as_json: options.Json = False,
) -> None:
    """Change a library's settings."""
    with connect() as client:
        library = client.libraries.update(
            name, suggest_only=suggest_only, auto_predict=auto_predict, accept_above=accept_above
        )
    show([_library(library)], _LIBRARY_COLUMNS, as_json=as_json)


def delete_library(
    name: Name, force: Annotated[bool, typer.Option("--force", help="Even if it has photos or groups.")] = False
) -> None:
    """Delete a library."""
    with connect() as client:
        client.libraries.delete(name, force=force)


def _library(library: Library) -> Record:
    return {
        "library": library.library_id,
        "photos": library.photo_count,
        "suggest_only": library.suggest_only,
        "auto_predict": library.auto_predict,
        "accept_above": library.accept_above or None,
    }


def _photo(photo: Photo) -> Record:
    return {
        "photo": photo.photo_id,
        "width": photo.width,
        "height": photo.height,
        "albums": list(photo.album_ids),
        "labels": dict(photo.labels),
        "checksum": photo.checksum,
        "capture_time": photo.capture_time.ToJsonString() if photo.HasField("capture_time") else None,
        "capture_date": photo.capture_date or None,
        "place": [photo.place.latitude, photo.place.longitude] if photo.HasField("place") else None,
    }


Labels = Annotated[
    list[str],
    typer.Option("--label", metavar="KEY=VALUE", help="If it is repeated, only what has all of them is erased."),
]


def erase(label: Labels, as_json: options.Json = False) -> None:
    """Erase the photos with a label, and their tags, albums, objects and operations. Your files are not touched."""
    labels = options.labels_from(label)
    with connect() as client:
        done = finish(client, client.erasure.erase(labels), "Erasing").erasing
    counts = {
        "photo": done.photo_count,
        "album": done.album_count,
        "object": done.standing_object_count,
        "operation": done.operation_count,
        "tag": done.tag_count,
    }
    if as_json:
        show([{f"{noun}s": count for noun, count in counts.items()}], [], as_json=True)
    erased = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    remark(f"Erased {erased}." if erased else "Nothing has that label. Labels are case-sensitive.")
