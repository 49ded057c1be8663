"""Signing in and out, the name that is recorded, and what each role is offered."""

import time
from types import SimpleNamespace

from playwright.sync_api import expect

from tagweave.client import Client
from tagweave.web import sessions
from tagweave.web.links import fresh_link
from tagweave.web.server import serving
from tests.support.browsing import catch_up, cells, confirm, drag, drop, keys, press, section, sign_in, states, visit
from tests.support.scenes import HERE, scene
from tests.support.stack import until


def test_a_link_signs_one_browser_in_and_leaves_no_token(visitor, stack, excused):
    link = fresh_link(stack.data)
    visitor.goto(link.partition("#")[0])
    expect(visitor.get_by_text("tagweave web link")).to_be_visible()
    sign_in(visitor, link, "Zoë")
    history = visitor.context.new_cdp_session(visitor).send("Page.getNavigationHistory")["entries"]
    assert not any("sign-in" in entry["url"] for entry in history)
    assert visitor.evaluate("document.cookie") == ""
    assert visitor.context.cookies("http://127.0.0.1:1/") == []  # what a server on another port would be sent

    visitor.reload()
    press(visitor, "Preferences of Zoë")
    press(visitor, "Sign out")
    expect(visitor.get_by_role("heading", name="Sign in to tagweave")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_role("alert")).to_have_text("This link has been used, or has expired.")
    visitor.goto(fresh_link(stack.data))
    expect(visitor.get_by_label("Your name")).to_have_value("tester")  # the server's default, and not Zoë
    excused.append("401")


def test_an_expired_session_loses_neither_decision_nor_place_and_tabs_share_a_name(
    visitor, client, waiting, tmp_path, monkeypatch, excused
):
    excused.append("Failed to load resource")
    with serving(lambda: client, tmp_path, 0, 0) as links:
        sign_in(visitor, links.issue(), "ann")
        visit(visitor, "inbox", least=1)
        expect(cells(visitor)).to_have_count(5)
        place = visitor.url
        visitor.route("**/GetLibrary", lambda route: None)  # so that the decision is first to learn of it
        monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: time.time() + 31 * 24 * 3600))
        keys(visitor, "r")
        expect(visitor.get_by_text("1 change will be saved once you are in.")).to_be_visible()
        visitor.unroute_all(behavior="ignoreErrors")
        assert states(client) == "sssss"

        second = visitor.context.new_page()
        second.goto(links.issue())
        expect(second).to_have_url(place)
        until(lambda: states(client) == "rssss")
        press(second, "Preferences of ann")
        second.get_by_label("Your name").fill("Zoe\u0308")
        confirm(second, "Save")
        expect(visitor.get_by_role("button", name="Preferences of Zoë")).to_be_visible()
        cells(visitor).last.click()
        keys(visitor, "a")
        until(lambda: [each.reviewer for each in client.tags.list(latest_review_first=True)] == ["Zoë", "ann"])

        visitor.route("**/ReviewTaggings", lambda route: route.abort())
        keys(visitor, "Home", "ArrowRight", "r", "ArrowLeft", "a")
        expect(visitor.get_by_role("alert")).to_contain_text("2 changes not saved yet")
        visitor.close()
        until(lambda: catch_up(second) or states(client) == "rassa")  # the tab that stays open sends them
        second.context.close()


def test_a_read_only_key_is_offered_no_change(visitor, stack, client, library, tmp_path):
    for name in "ab":
        client.photos.add(name, scene(1, (1, HERE)))
    client.tags.create("a", "boat", HERE)
    secret = client.keys.create("viewer", "read", [library]).secret
    with Client(stack.address, secret) as viewer, serving(lambda: viewer, tmp_path, 0, 0) as links:
        visitor.goto(links.issue())
        expect(visitor.get_by_text("Read only")).to_be_visible()
        visit(visitor, "inbox", state="accepted")
        expect(cells(visitor)).to_have_count(1)
        expect(visitor.locator("main").get_by_role("button")).to_have_count(0)
        keys(visitor, "r")
        expect(visitor.get_by_text("but not change anything")).to_be_visible()
        expect(cells(visitor)).to_have_attribute("data-state", "accepted")
        visit(visitor, "photo", id="b")
        drag(visitor, HERE[:2], HERE[2:])
        expect(visitor.get_by_role("button", name="boat")).to_be_disabled()
        visitor.close()


def test_a_tag_key_is_offered_nothing_that_needs_an_admin(visitor, stack, client, library, tmp_path):
    client.photos.add("a.jpg", scene(1))
    client.tags.create("a.jpg", "boat")
    (tmp_path / "a.jpg").write_bytes(scene(2))
    secret = client.keys.create("tagger", "tag", [library]).secret
    with Client(stack.address, secret) as tagger, serving(lambda: tagger, tmp_path, 0, 0) as links:
        sign_in(visitor, links.issue())
        cells(visitor).click()
        expect(visitor.get_by_role("button", name="Remove boat")).to_be_visible()
        for name in ("Delete the photo", "Library settings", "New library"):
            assert not visitor.get_by_role("button", name=name).count()
        section(visitor, "Tags")
        expect(visitor.get_by_role("list", name="Tags").get_by_role("listitem")).to_have_text("boat1 photo")
        assert not visitor.locator("main").locator("button:visible, [type=checkbox]:visible").count()
        drop(visitor, tmp_path / "a.jpg")
        expect(visitor.get_by_text("1 kept under another name")).to_be_visible()
        assert not visitor.get_by_role("button", name="Replace").count()
        visitor.close()
