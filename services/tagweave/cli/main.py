"""The `tagweave` command."""

import io
import sys
from collections.abc import Callable

import pydantic
import typer

from tagweave import client
from tagweave.cli import (
    annotation,
    backups,
    contents,
    corrections,
    evaluation,
    events,
    examples,
    export,
    flickr,
    groups,
    imports,
    keys,
    objects,
    operations,
    propagation,
    recognition,
    server,
    shares,
    standing_objects,
    suggestions,
    sync,
    tag_list,
    tags,
    vocabulary,
    web,
)
from tagweave.cli.output import remark
from tagweave.domain import errors

app = typer.Typer(
    help="Tag one photo and the rest follow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _commands(*commands: Callable[..., None]) -> None:
    for command in commands:
        app.command()(command)


def _family(name: str, about: str, **commands: Callable[..., None]) -> None:
    family = typer.Typer(help=about, no_args_is_help=True)
    for word, command in commands.items():
        family.command(word.replace("_", "-"))(command)
    app.add_typer(family, name=name)


_commands(server.up, server.status, server.serve)
app.command("import")(imports.import_photos)
_commands(export.export, sync.sync)
_commands(objects.find, tags.tag, objects.recommend, propagation.propagate, tags.tags)
_commands(tags.review, tags.accept, tags.reject, tags.rename, tags.untag, operations.undo, standing_objects.trust)
_commands(groups.train, annotation.annotate, suggestions.suggest, events.events, flickr.flickr)
_commands(backups.backup, backups.restore, backups.verify, contents.erase)
_family(
    "groups",
    "Photos to learn from.",
    add=imports.add_groups,
    add_album=groups.add_albums,
    list=groups.list_groups,
    photos=groups.list_photos,
    delete=groups.delete_group,
    label_keys=groups.label_keys,
)
_family(
    "vocabulary",
    "The tags that training learns and drops.",
    list=vocabulary.list_tags,
    keep=vocabulary.keep,
    drop=vocabulary.drop,
    reset=vocabulary.reset,
)
_family(
    "shares",
    "Tag with another library's groups.",
    list=shares.list_shares,
    offer=shares.offer,
    revoke=shares.revoke,
    use=shares.use,
)
_family(
    "objects",
    "Propagated objects, which tag later photos.",
    list=standing_objects.list_objects,
    pause=standing_objects.pause,
    resume=standing_objects.resume,
    retire=standing_objects.retire,
    wait=standing_objects.wait,
    examples=examples.list_examples,
    add_example=examples.add_example,
    remove_example=examples.remove_example,
    correct=corrections.correct,
)
_family(
    "photos",
    "List, search, annotate, rename and delete photos.",
    list=contents.list_photos,
    search=contents.search_photos,
    annotate=recognition.annotate_photo,
    rename=contents.rename_photo,
    delete=contents.delete_photos,
)
_family(
    "tag-list",
    "Count, rename, merge and block whole tags, and list their aliases.",
    list=tag_list.list_tags,
    rename=tag_list.rename,
    merge=tag_list.merge,
    aliases=tag_list.list_aliases,
    unalias=tag_list.remove_aliases,
    block=tag_list.block,
    unblock=tag_list.unblock,
)
_family("users", "The names that tags and reviews are recorded under.", anonymise=contents.anonymise_user)
_family(
    "albums",
    "List, rename and delete albums.",
    list=contents.list_albums,
    rename=contents.rename_album,
    delete=contents.delete_album,
)
_family(
    "boxes",
    "List, propose, redraw and delete boxes.",
    list=tags.list_boxes,
    likely=recognition.likely_boxes,
    redraw=tags.redraw_box,
    delete=tags.delete_box,
)
_family(
    "operations",
    "Follow and cancel long work.",
    list=operations.list_operations,
    wait=operations.wait,
    cancel=operations.cancel,
)
_family(
    "libraries",
    "Separate collections.",
    list=contents.list_libraries,
    create=contents.create_library,
    set=contents.set_library,
    delete=contents.delete_library,
)
_family("keys", "Keys to libraries.", create=keys.create, list=keys.list_keys, revoke=keys.revoke)
_family("models", "The image encoder.", fetch=server.fetch_models)
app.add_typer(evaluation.app, name="eval")
app.add_typer(web.app, name="web")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # any tag can be shown in any locale
    try:
        app(prog_name="tagweave")
    except pydantic.ValidationError as error:
        _fail("; ".join(f"TAGWEAVE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()))
    except client.Unavailable as error:
        _fail(f"the server cannot answer: {error}")
    except (client.TagweaveError, errors.TagweaveError) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except UnicodeEncodeError as error:
        _fail(f"{error.object!r} cannot be written as {error.encoding}")


def _fail(message: str) -> None:
    remark(f"error: {message}")
    sys.exit(1)


if __name__ == "__main__":
    main()
