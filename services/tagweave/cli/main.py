"""The `tagweave` command. It imports no more than Typer until it knows which command is wanted."""

import atexit
import gc
import io
import sys

import typer

from tagweave.cli.loading import Listed, lazy_group

_COMMANDS = {
    "up": Listed("Run all six services and the web page.", "server.up"),
    "status": Listed("Show which services are serving.", "status.status"),
    "serve": Listed("Run one service.", "server.serve"),
    "import": Listed("Add photos from a folder, bucket, table or data set.", "imports.import_photos"),
    "export": Listed("Write tags as XMP sidecars, CSV, COCO or YOLO.", "export.export"),
    "sync": Listed("Keep a folder and its sidecars in step with the library.", "sync.sync"),
    "find": Listed("List the other copies of an object.", "objects.find"),
    "tag": Listed("Store one tag.", "tags.tag"),
    "recommend": Listed("List the tags that other copies of an object carry.", "objects.recommend"),
    "propagate": Listed("Tag an object and every other copy of it.", "propagation.propagate"),
    "tags": Listed("List tags.", "tags.tags"),
    "review": Listed("List the suggestions that wait for a decision.", "tags.review"),
    "accept": Listed("Confirm tags.", "tags.accept"),
    "reject": Listed("Reject tags, and keep the machine from them.", "tags.reject"),
    "rename": Listed("Put another tag in the place of one.", "tags.rename"),
    "untag": Listed("Delete tags.", "tags.untag"),
    "undo": Listed("Withdraw the tags that an operation gave.", "operations.undo"),
    "trust": Listed("Show how far users are trusted.", "standing_objects.trust"),
    "train": Listed("Train a model on the groups.", "groups.train"),
    "annotate": Listed("Predict tags for albums, and store none.", "annotation.annotate"),
    "suggest": Listed("Predict and store tags for photos.", "suggestions.suggest"),
    "events": Listed("List the events among photos, by time and place.", "events.events"),
    "flickr": Listed("Add Flickr groups to learn from.", "flickr.flickr"),
    "backup": Listed("Write the server's libraries and keys to one file.", "backups.backup"),
    "restore": Listed("Add a backup's libraries to the server.", "backups.restore"),
    "verify": Listed("Check the running server, or a backup.", "backups.verify"),
    "erase": Listed("Erase the photos with a label, and all that came of them.", "contents.erase"),
    "groups": Listed(
        "Photos to learn from.",
        {
            "add": "imports.add_groups",
            "add-album": "groups.add_albums",
            "list": "groups.list_groups",
            "photos": "groups.list_photos",
            "delete": "groups.delete_group",
            "label-keys": "groups.label_keys",
        },
    ),
    "vocabulary": Listed(
        "The tags that training learns and drops.",
        {
            "list": "vocabulary.list_tags",
            "keep": "vocabulary.keep",
            "drop": "vocabulary.drop",
            "reset": "vocabulary.reset",
        },
    ),
    "shares": Listed(
        "Tag with another library's groups.",
        {"list": "shares.list_shares", "offer": "shares.offer", "revoke": "shares.revoke", "use": "shares.use"},
    ),
    "objects": Listed(
        "Propagated objects, which tag later photos.",
        {
            "list": "standing_objects.list_objects",
            "pause": "standing_objects.pause",
            "resume": "standing_objects.resume",
            "retire": "standing_objects.retire",
            "wait": "standing_objects.wait",
            "examples": "examples.list_examples",
            "add-example": "examples.add_example",
            "remove-example": "examples.remove_example",
            "correct": "corrections.correct",
        },
    ),
    "photos": Listed(
        "List, search, annotate, rename and delete photos.",
        {
            "list": "contents.list_photos",
            "search": "contents.search_photos",
            "annotate": "recognition.annotate_photo",
            "rename": "contents.rename_photo",
            "delete": "contents.delete_photos",
        },
    ),
    "tag-list": Listed(
        "Count, rename, merge and block whole tags, and list their aliases.",
        {
            "list": "tag_list.list_tags",
            "rename": "tag_list.rename",
            "merge": "tag_list.merge",
            "aliases": "tag_list.list_aliases",
            "unalias": "tag_list.remove_aliases",
            "block": "tag_list.block",
            "unblock": "tag_list.unblock",
        },
    ),
    "users": Listed("The names that tags and reviews are recorded under.", {"anonymise": "contents.anonymise_user"}),
    "albums": Listed(
        "List, rename and delete albums.",
        {"list": "contents.list_albums", "rename": "contents.rename_album", "delete": "contents.delete_album"},
    ),
    "boxes": Listed(
        "List, propose, redraw and delete boxes.",
        {
            "list": "tags.list_boxes",
            "likely": "recognition.likely_boxes",
            "redraw": "tags.redraw_box",
            "delete": "tags.delete_box",
        },
    ),
    "operations": Listed(
        "Follow and cancel long work.",
        {"list": "operations.list_operations", "wait": "operations.wait", "cancel": "operations.cancel"},
    ),
    "libraries": Listed(
        "Separate collections.",
        {
            "list": "contents.list_libraries",
            "create": "contents.create_library",
            "set": "contents.set_library",
            "delete": "contents.delete_library",
        },
    ),
    "keys": Listed("Keys to libraries.", {"create": "keys.create", "list": "keys.list_keys", "revoke": "keys.revoke"}),
    "models": Listed("The pretrained models.", {"fetch": "server.fetch_models"}),
    "eval": Listed("Measure accuracy on labelled photos.", "evaluation.app"),
    "web": Listed("Serve the web page.", "web.app"),
}

app = typer.Typer(
    cls=lazy_group(_COMMANDS),
    callback=lambda: None,  # without one, Typer would find no command to run
    help="Tag one photo and the rest follow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # any tag can be shown in any locale
    atexit.register(gc.freeze)  # or Python would spend a tenth of a command's time collecting what it is about to drop
    try:
        app(prog_name="tagweave")
    except Exception as error:
        from tagweave.cli.failures import explained
        from tagweave.cli.output import remark

        if (message := explained(error)) is None:
            raise
        remark(f"error: {message}")
        sys.exit(1)


if __name__ == "__main__":
    main()
