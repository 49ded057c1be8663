"""Predicted tags and guesses on the page, with an encoder that reads text."""

import pytest
from playwright.sync_api import expect

from tagweave.v1.tags_pb2 import TAG_SOURCE_PREDICTED
from tests.support.browsing import cells, confirm, press, section, stored, visit
from tests.support.scenes import encoded, sample
from tests.support.stack import until


@pytest.fixture
def stack(word_stack):
    return word_stack


def test_predictions_stand_apart_and_a_click_boxes_a_thing_with_a_guess(page, client, library):
    client.photos.add("cat.jpg", encoded(sample("chelsea.png"), "JPEG"))
    client.operations.wait(client.suggestions.start(top=14))

    section(page, "Inbox")
    asked = len(client.tags.questions(source=TAG_SOURCE_PREDICTED))
    assert 0 < asked < 14
    expect(cells(page)).to_have_count(asked)
    expect(page.locator(".sections .count")).to_have_text(str(asked))

    visit(page, "photo", id="cat.jpg")
    rows, boxes = page.get_by_role("list", name="Predicted tags").get_by_role("listitem"), page.locator(".canvas .box")
    expect(rows).to_have_count(14)
    expect(boxes).to_have_count(0)
    cat = rows.filter(has=page.get_by_text("cat", exact=True).and_(page.locator("bdi")))
    expect(cat).to_contain_text("animal")
    cat.hover()
    expect(boxes).to_have_text(["cat"])
    press(page, "Accept cat")
    expect(page.get_by_role("list", name="Tags", exact=True).get_by_role("link")).to_have_text(["cat"])
    until(lambda: stored(client, tag="cat") == [("cat.jpg", "cat", "accepted")])

    page.locator(".canvas").hover()
    likely = page.locator("[data-state=likely]").bounding_box()
    page.locator(".canvas").click()
    assert page.get_by_role("button", name="Box: New box").bounding_box() == likely
    guess = page.get_by_role("button", name=", a guess, ").first
    word = guess.locator("bdi").inner_text()
    guess.click()
    until(lambda: [each.tag for each in client.tags.list() if each.box_id] == [word])

    press(page, "Library settings")
    page.get_by_label("Accept predictions above").fill("90")
    confirm(page, "Save")
    saved = client.libraries.get(library)
    assert (saved.accept_above, saved.auto_predict) == (0.9, False)
