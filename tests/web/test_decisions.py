"""A decision is stored once, or the person is told that it is not. Nothing else is changed in their name."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tagweave.store.catalog.database import Catalog
from tagweave.web.server import serving
from tests.support import photo_rows
from tests.support.browsing import (
    catch_up,
    cells,
    expect_pictures,
    keys,
    notices,
    press,
    section,
    sign_in,
    states,
    suggest,
    visit,
)
from tests.support.lone_gateway import lone_gateway
from tests.support.scenes import THERE, scene
from tests.support.stack import until


@pytest.fixture
def inbox(waiting, page):
    visit(page, "inbox")
    expect(cells(page)).to_have_count(5)
    return page


def tick(cell, name):
    cell.hover()
    return cell.get_by_role("button", name=name)


def expect_saved(page):
    page.wait_for_function("() => !Object.keys(localStorage).some((name) => name.startsWith('outbox'))")


def test_a_gesture_decides_once_and_on_no_more_than_it_means(inbox, client):
    inbox.get_by_role("button", name="Reject", exact=True).first.dblclick()
    for _ in range(3):
        inbox.keyboard.down("a")  # held down
    inbox.keyboard.up("a")
    expect_saved(inbox)
    assert states(client) == "rasss"

    press(inbox, "Select all")
    tick(cells(inbox).nth(3), "Reject").click()
    expect(inbox.get_by_text("2 selected")).to_be_visible()
    keys(inbox, "a", "Home", "Control+a", "a")
    expect(inbox.get_by_text("0 selected")).to_be_visible()
    expect_saved(inbox)
    assert states(client) == "raara"

    keys(inbox, "z", "z", "z", "z")
    expect(cells(inbox).first).to_have_class("cell cursor")
    expect_saved(inbox)
    assert states(client) == "sssss"
    assert not list(client.tags.list(latest_review_first=True))


def test_decisions_outlast_an_outage_a_reload_a_switch_of_libraries_and_the_tab(inbox, client, excused):
    excused.append("Failed to load resource")
    inbox.on("dialog", lambda question: question.accept())
    inbox.route("**/call/*", lambda route: route.abort())
    until(lambda: inbox.evaluate("fetch('call/Probe').then(() => false, () => true)"))  # the route is in force
    keys(inbox, "r", "a", "z", "r", "ArrowLeft", "a")  # each is made on top of one that is not stored
    catch_up(inbox)
    expect(inbox.get_by_role("alert")).to_contain_text("does not answer. Is it still running? 5 changes not saved yet")
    inbox.unroute("**/call/*")
    inbox.route("**/ReviewTaggings", lambda route: (route.fetch(), route.abort()))  # stored, and the answer is lost
    until(lambda: catch_up(inbox) or states(client) == "rssss")
    inbox.unroute_all(behavior="ignoreErrors")
    outage = []  # a route that is added just before a request can miss it, so this one is there from the reload on
    inbox.route("**/ReviewTaggings", lambda route: route.abort() if outage else route.continue_())
    inbox.reload()
    expect_saved(inbox)
    assert states(client) == "rasss"
    assert [
        len(client.tags.get(next(client.tags.list(name, reviewer="tester")).tagging_id).history) for name in "ab"
    ] == [
        2,
        5,
    ]
    expect(inbox.get_by_role("alert")).to_have_count(0)
    assert "Not saved" not in notices(inbox).inner_text()

    section(inbox, "Photos")  # the list was read while the changes were being sent, and keeps what it then held
    section(inbox, "Inbox")
    expect(cells(inbox)).to_have_count(3)
    outage.append(True)
    keys(inbox, "a")
    expect(inbox.get_by_role("alert")).to_contain_text("1 change not saved yet")
    inbox.get_by_label("Library", exact=True).select_option("default")
    inbox.unroute("**/ReviewTaggings")
    catch_up(inbox)
    expect(inbox.get_by_role("alert")).to_have_count(0)
    assert states(client) == "raass"

    inbox.go_back()
    expect(cells(inbox)).to_have_count(2)
    inbox.evaluate(
        """() => {
          for (const key of "ra") document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
          location.assign("about:blank");
        }"""
    )
    inbox.wait_for_url("about:blank")  # a browser that is closed with its question unanswered hangs
    until(lambda: states(client) == "raara")


def test_a_batch_is_stored_but_for_what_changed_after_it_was_selected(inbox, client, library):
    keys(inbox, "Control+a")
    expect(inbox.get_by_text("5 selected")).to_be_visible()
    expect_pictures(cells(inbox).locator("img"))  # before one of their photos is deleted
    [rejected], [redrawn] = (client.tags.list(photo) for photo in "ab")
    client.tags.in_library(library, "ann").review(reject=[rejected])
    client.tags.redraw_box(redrawn.box_id, THERE)
    client.photos.delete("c")
    catch_up(inbox)
    expect(cells(inbox).first).to_contain_text("rejected by ann")
    expect(cells(inbox).nth(1).locator("img")).to_have_attribute("src", re.compile("%2C".join(map(str, THERE))))
    expect(cells(inbox).nth(2)).to_have_attribute("data-state", "removed")
    keys(inbox, "a")
    expect(notices(inbox)).to_contain_text("Accepted 2 tags")
    expect(notices(inbox)).to_contain_text("“tag a” in a, as 'ann' has rejected it since it was read.")
    expect(notices(inbox)).to_contain_text("“tag c” in c, as its photo has been deleted")
    assert states(client) == "rs-aa"

    keys(inbox, "Home", "a", "z", "z")  # now that it is seen, it overrules
    expect_saved(inbox)
    assert states(client) == "rs-ss"
    assert client.tags.get(rejected.tagging_id).reviewer == "ann"


def test_two_reviewers_on_postgresql_see_each_other_and_find_a_slip(new_visitor, postgres, tmp_path):
    url = postgres.new_database()
    with (
        lone_gateway(tmp_path, catalog_url=url) as gateway,
        closing(Catalog(url)) as catalog,
        serving(lambda: gateway.owner, tmp_path, 0, 0) as links,
    ):
        client = gateway.owner
        client.libraries.update("default", auto_predict=False)
        ann, bob = new_visitor(), new_visitor()
        for page, name in ((ann, "ann"), (bob, "bob")):
            sign_in(page, links.issue(), name)
            # The photos have no pictures. Not before signing in, since a route holds up each of the page's files.
            page.route("**/thumbnail?*", lambda route: route.fulfill(body=scene(1)))
        with catalog.writing("default") as tx:
            for name in "abcde":
                photo_rows.add_photo(tx, name)
        suggest(catalog, "default", {name: f"tag {name}" for name in "abcde"}, photo_rows.BOX)
        for page in (ann, bob):
            section(page, "Inbox")
            expect(cells(page)).to_have_count(5)

        keys(bob, "Control+a")
        keys(ann, "r", "r")
        expect(cells(bob).nth(1)).to_contain_text("rejected by ann")  # with nothing done to bring it
        keys(bob, "a")
        expect(notices(bob)).to_contain_text("Accepted 3 tags")
        catch_up(ann)
        expect(cells(ann).last).to_contain_text("accepted by bob")
        assert states(client) == "rraaa"

        ann.get_by_role("link", name="Latest decisions").click()
        expect(cells(ann).locator(".badge")).to_have_text(["accepted by bob"] * 3 + ["rejected by ann"] * 2)
        expect(cells(ann).last.locator(".source")).to_have_text(re.compile(r"\d:\d\d.* · a$"))
        expect(ann.get_by_role("button", name="Take back")).to_be_disabled()
        cells(ann).last.click()
        press(ann, "Take back")
        until(lambda: states(client) == "sraaa")
        catch_up(bob)
        expect(bob.get_by_text("1 to review")).to_be_visible()
        for page in (ann, bob):
            page.close()


def test_a_phone_has_large_ticks_folded_filters_and_nothing_wider_than_itself(inbox, client):
    inbox.set_viewport_size({"width": 360, "height": 700})
    expect(inbox.get_by_role("form", name="Filters")).to_be_hidden()
    expect(cells(inbox).first).to_be_in_viewport(ratio=1)
    accept = cells(inbox).first.get_by_role("button", name="Accept")
    assert min(accept.bounding_box()[side] for side in ("width", "height")) >= 44
    accept.click()
    until(lambda: states(client) == "assss")
    press(inbox, "Filters")
    expect(inbox.get_by_role("form", name="Filters")).to_be_visible()
    for name in ("Photos", "Albums", "Inbox", "Objects", "Tags", "Activity"):
        section(inbox, name)
        expect(inbox.locator("main .loading")).to_have_count(0)
        assert inbox.locator("html, main, .sections").evaluate_all(
            "all => all.every(e => e.scrollWidth <= e.clientWidth)"
        )
