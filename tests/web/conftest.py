from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tagweave.client import PhotoFile
from tagweave.runtime.settings import Settings
from tagweave.store.catalog.database import Catalog
from tagweave.web.links import fresh_link
from tests.support import needs
from tests.support.browsing import suggest
from tests.support.scenes import HERE, scene

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 90_000  # milliseconds


@pytest.fixture(scope="module")
def browser():
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE)
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def excused():
    """Words of the complaints that a test expects."""
    return []


@pytest.fixture
def complaints(excused):
    """What the browser reports: errors, and breaches of the content security policy. Some come after the last step."""
    reported = []
    yield reported
    assert [each for each in reported if not any(words in each for words in excused)] == []


@pytest.fixture
def new_visitor(browser, complaints):
    """Each is another person's browser."""
    with ExitStack() as opened:

        def visitor(**options):
            options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | options
            context = opened.enter_context(browser.new_context(**options))
            context.set_default_timeout(PATIENCE)
            context.on("console", lambda message: message.type == "error" and complaints.append(message.text))
            context.on("weberror", lambda error: complaints.append(str(error.error)))
            return context.new_page()

        yield visitor


@pytest.fixture
def visitor(new_visitor):
    return new_visitor()


@pytest.fixture
def page(visitor, stack, library):
    """Signed in to the page that `up` serves, as one who has been here before, in a new library."""
    visitor.add_init_script(f"localStorage.user ??= 'tester'; localStorage.library ??= '{library}'")
    visitor.goto(fresh_link(stack.data))
    expect(visitor.get_by_label("Library", exact=True)).to_have_value(library)
    return visitor


@pytest.fixture(scope="module")
def stack_catalog(stack):
    with closing(Catalog(Settings(data=stack.data).catalog_location)) as opened:
        yield opened


@pytest.fixture
def waiting(client, library, stack_catalog):
    """A suggestion on each of the photos a to e, in the inbox's order. Being one picture, each has its own tag."""
    client.photos.add("a", picture := scene(1, (1, HERE)))
    list(client.photos.add_all(PhotoFile(name, picture) for name in "bcde"))
    suggest(stack_catalog, library, {name: f"tag {name}" for name in "abcde"})
