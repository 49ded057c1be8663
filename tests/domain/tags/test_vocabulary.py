from collections import Counter

import pytest

from tagweave.domain.tags import vocabulary
from tagweave.domain.tags.identity import checked_tag, tag_identity
from tagweave.domain.tags.vocabulary import built_in_vocabulary, concept_of, concepts, kinds_of, parents_of

ENTRIES = list(vocabulary._entries())


def test_built_in_words_and_synonyms_are_distinct_tags_in_their_identity_form():
    names = Counter(name for names, _, _ in ENTRIES for name in names)
    assert 900 < len(built_in_vocabulary()) == len(ENTRIES) < 1100
    assert [name for name in names if names[name] > 1 or tag_identity(checked_tag(name)) != name] == []


def test_every_parent_is_a_word_and_none_is_its_own_ancestor():
    parent_of = {names[0]: parent for names, parent, _ in ENTRIES}
    assert set(parent_of.values()) <= {"", *parent_of}
    for concept in concepts().values():
        path = [*concept.parents, concept.word]
        assert len(set(path)) == len(path)
        assert [parent_of[word] for word in path] == ["", *path[:-1]]


def test_each_name_is_of_its_own_concept_and_no_inflection_is_of_two():
    listed = {name: concept for concept in concepts().values() for name in (concept.word, *concept.synonyms)}
    for name, concept in listed.items():
        assert concept_of(name) is concept
        assert all(concept_of(form) is concept for form in vocabulary._inflections(name) if form not in listed), name


@pytest.mark.parametrize(
    ("form", "word"),
    [
        ("flowers", "flower"),
        ("people", "person"),
        ("kids", "child"),
        ("puppies", "puppy"),
        ("donkeys", "donkey"),
        ("buses", "bus"),
        ("tomatoes", "tomato"),
        ("cherry", "cherries"),
        ("cookie", "cookies"),
        ("woods", "forest"),
    ],
)
def test_a_plural_a_singular_and_a_synonym_name_one_idea(form, word):
    assert concept_of(form).word == word
    assert {form, word} <= concepts()[word].forms


@pytest.mark.parametrize("text", ["", "s", "rex", "short", "jean"])
def test_other_text_names_none(text):
    assert (concept_of(text), parents_of(text)) == (None, ())


def test_a_puppy_is_a_dog_and_an_animal():
    assert parents_of("puppies") == ("animal", "dog")
    animals = {kind.word for kind in kinds_of(concepts()["animal"])}
    assert {"dog", "puppy"} <= animals and not {"animal", "person"} & animals
    assert concepts()["puppy"].is_thing and not concepts()["sunset"].is_thing
