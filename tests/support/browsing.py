"""What a person does on the page."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from tagweave.domain.tags.history import Action, Event, Source
from tagweave.gateway.tags import tagging
from tagweave.v1 import tags_pb2
from tests.support.scenes import HERE


def sign_in(page, link, name="tester"):
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    press(page, "Continue")
    expect(page.get_by_role("navigation", name="Sections")).to_be_visible()


def visit(page, view, **query):
    page.evaluate(
        "hash => new Promise((arrived) => { addEventListener('hashchange', arrived); location.hash = hash; })",
        f"#/{view}?{urlencode(query)}",
    )


def section(page, name):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()
    expect(page.locator("dialog")).to_have_count(0)


def cells(page):
    return page.locator(".grid").get_by_role("option")


def drop(page, *paths, y=400):
    """Real files and folders, as from a file manager."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": y, "data": data})


def on_screen(page, point, width=320):
    """Of a point of the open photo, in its own pixels."""
    shown = page.locator(".canvas").bounding_box()
    return shown["x"] + point[0] * shown["width"] / width, shown["y"] + point[1] * shown["width"] / width


def drag(page, start, end):
    """Between two points of the open photo."""
    start, end = on_screen(page, start), on_screen(page, end)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def notices(page):
    return page.locator("#toasts")


def catch_up(page):
    """Has the page ask for news now, as it does every moment by itself."""
    page.evaluate("dispatchEvent(new Event('online'))")


def suggest(catalog, library, tags, box=HERE):
    """A match of the machine's on each photo, by id, with no search. Their scores fall in that order."""
    with catalog.writing(library) as tx:
        for rank, (photo_id, tag) in enumerate(tags.items()):
            claim = Event(Action.SUGGESTED, "cy", Source.PROPAGATED, 0.8 - rank / 100, "planted")
            tagging.tag_by_machine(tx, photo_id, box, tag, claim, dry_run=False)


def states(client, photo_ids="abcde"):
    """The first letter of the state of each photo's tag, or "-" if it has none."""
    by_photo = {photo: state for photo, _, state in stored(client)}
    return "".join(by_photo.get(photo, "-")[0] for photo in photo_ids)


def expect_pictures(images):
    expect(images.first).to_be_visible()
    for image in images.all():
        expect(image).not_to_have_js_property("naturalWidth", 0)


def stored(client, **filters):
    """The photo, tag and state of each tagging that is not removed."""
    names = {tags_pb2.TAG_STATE_SUGGESTED: "suggested", tags_pb2.TAG_STATE_ACCEPTED: "accepted"}
    names[tags_pb2.TAG_STATE_REJECTED] = "rejected"
    return sorted((each.photo_id, each.tag, names[each.state]) for each in client.tags.list(states=names, **filters))
