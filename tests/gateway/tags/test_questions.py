from types import SimpleNamespace

from tagweave.domain.tags.history import State
from tagweave.gateway.tags.questions import next_questions
from tagweave.store.catalog import contents, garbage, inbox, photos
from tests.support.taggings import BESIDE, machine, person

NO_DUPLICATES = SimpleNamespace(candidates=lambda *_: [])


def test_a_photo_on_which_a_person_has_accepted_the_tag_is_asked_about_last(catalog):
    with catalog.writing("one") as tx:
        for name, score in ("answered", 0.8), ("other tag", 0.7), ("machine's", 0.6), ("bare", 0.5):
            garbage.reserve(tx.db, name)
            content = contents.add(tx, contents.NewContent(name, True, name, 100, 100, 1, name, None, None, None))
            photos.add(tx, name, content)
            machine(tx, BESIDE, certain=False, score=score, photo=name)
        person(tx, photo="answered")
        person(tx, photo="other tag", tag="saucer")
        machine(tx, photo="machine's")

    def asked(count):
        found = next_questions(catalog, NO_DUPLICATES, tx.library, inbox.Filter([State.SUGGESTED]), count)
        return [row.photo_id for row in found]

    assert asked(2) == ["other tag", "bare"]
    assert asked(9) == ["other tag", "machine's", "bare", "answered"]
