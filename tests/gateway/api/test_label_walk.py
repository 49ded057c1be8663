"""Walks every call of the public API as owner b, in a library where owner a has left a mark on everything.

The calls come from the descriptors. A new one fails here until it has a filter and a request below, or a reason.
"""

from dataclasses import dataclass

import grpc
from google.protobuf.json_format import MessageToDict

from tagweave.client import Client, GroupPhoto, PhotoFile
from tagweave.gateway.api.messages import box
from tagweave.v1 import access_pb2
from tagweave.v1.operations_pb2 import Operation
from tagweave.v1.tags_pb2 import TagState
from tests.support.lone_gateway import LoneGateway, method_named, methods, request_for
from tests.support.scenes import HERE, THERE, scene, taken
from tests.support.teaching import train

MARK = "secret"
A, B = {"owner": f"a {MARK}"}, {"owner": "b"}
SMALLER = THERE._replace(x1=250, y1=170)  # two equal copies could be listed in either order

WITHOUT_A_FILTER = {
    "it reads or writes only what the caller names by id, checksum or name": """
        AddPhotos GetPhoto UpdatePhoto RenamePhoto DeletePhoto GetThumbnail DescribePhotos ImportTags
        CreateAlbum UpdateAlbumPhotos RenameAlbum DeleteAlbum
        CreateBox GetBox ListBoxes RedrawBox DeleteBox
        CreateTagging GetTagging RenameTagging DeleteTagging ReviewTaggings UndoReviews CorrectPropagations
    """,
    "it administers the whole library, and needs the role admin": """
        UpdateLibrary AnonymiseUser RenameTag MergeTags BlockTag UnblockTag DeleteTagAlias
        AddGroupPhotos CreateAlbumGroup DeleteGroup TrainModel OverrideVocabulary UpdateLabelKey
        CreateShare DeleteShare UseShare CreateLibrary DeleteLibrary
    """,
    "it administers the server, and needs the owner's key": """
        CreateKey ListKeys RevokeKey CreateBackup RestoreBackup VerifyServer
    """,
    "it tells of the server or of libraries as a whole": "GetStatus GetLibrary ListLibraries ListShares ListLabelKeys",
    "it follows all of a key's libraries, each whole": "WatchChanges",
    "it lists material to learn from, which has no labels and so no owner": "ListGroupPhotos",
}
# Positions in the library's log, times, and what is computed from the index of all photos.
MAY_DIFFER = {"number", "change_number", "next_page_token", "train_time", "score", "box"}


def exempt():
    return [name for names in WITHOUT_A_FILTER.values() for name in names.split()]


def filter_holder(request):
    """The message in a request that has its filter, if any does."""
    holder = request.options if "options" in request.DESCRIPTOR.fields_by_name else request
    return holder if "labels" in holder.DESCRIPTOR.fields_by_name else None


@dataclass
class Owner:
    name: str
    labels: dict
    picture: bytes
    operation_id: str
    object_id: str
    example_id: str = ""


def reads(owner):
    """The requests for each call that changes nothing, about an owner's own things."""
    name, operation = owner.name, {"operation_id": owner.operation_id}
    queries = [{"photo_id": f"{name} seed"}, {"image": owner.picture}]
    searches = [{"query": {**query, "box": box(HERE)}} for query in queries]
    options = [{"top": 100}, {"top": 100, "no_context": True}]
    albums = [{}, {"album_id": "shared"}]
    return {
        "GetAlbum": [{"album_id": name}, {"album_id": "shared"}],
        "ListAlbums": [{}],
        "AnnotateAlbum": [{"album_id": album, "options": each} for album in (name, "shared") for each in options],
        "AnnotateUploads": [{"photo_id": "upload", "chunk": owner.picture, "options": each} for each in options],
        "ListEvents": albums,
        "GetGroup": [{"group_id": name}, {"group_id": "shared"}],
        "ListGroups": [{}],
        "GetModel": [{}],
        "ListVocabulary": [{}, {"learned": False}],
        "ExportTags": [{"with_suggested": True, **album} for album in albums],
        "ListChanges": [{"page_size": 1000}],
        "FindObject": [*searches, {**searches[0], "min_score": 0}],
        "RecommendTags": searches,
        "AnnotatePhoto": [{**query, "top": 100} for query in queries],
        "ListLikelyObjects": queries,
        "ListPropagationMatches": [operation],
        "GetOperation": [operation],
        "WaitOperation": [operation],
        "ListOperations": [{}],
        "ListPhotos": [*albums, {"tags": ["common"]}],
        "SearchPhotos": [{"text": word} for word in (MARK, "badge", "common", "seed")],
        "ListSourceFolders": [{}],
        "ListPhotoFiles": [{}],
        "GetStandingObject": [{"object_id": owner.object_id}],
        "ListStandingObjects": [{}],
        "ListObjectExamples": [{"object_id": owner.object_id}],
        "WaitStandingObjects": [{}],
        "ListTaggings": [*albums, {"states": TagState.values()[1:]}, {"best_first": True}],
        "ListQuestions": albums,
        "ListTags": [{}, {"contains": MARK}, {"blocked_only": True}, {"most_used_first": True}],
        "ListTagAliases": [{}],
        "GetTrust": [{"user": f"{name} tagger"}, {"user": "everyone's tagger"}],
        "ListTrust": [{}],
    }


def writes(owner):
    """In the order that they are made."""
    seed = {"photo_id": f"{owner.name} seed"}
    return {
        "SuggestTags": [{"top": 100, "album_id": owner.name}, {"top": 100}, {"top": 100, "no_context": True}],
        "PropagateTag": [{**seed, "box": box(HERE), "tag": "again"}],
        "PropagatePhoto": [seed],
        "RemoveObjectExample": [{"object_id": owner.object_id, "example_id": owner.example_id}],
        "AddObjectExample": [{"tag": f"{owner.name} badge", "image": owner.picture, "box": box(HERE)}],
        "UpdateStandingObject": [{"object_id": owner.object_id, "state": "STATE_PAUSED"}],
        "CancelOperation": [{"operation_id": owner.operation_id}],
        "UndoOperation": [{"operation_id": owner.operation_id}],
        "EraseLabel": [{}],
    }


def test_every_call_takes_a_filter_and_is_walked_or_has_its_reason():
    anyone = Owner("", {}, b"", "", "")
    filtered = [method.name for method in methods() if filter_holder(request_for(method)) is not None]
    assert sorted(filtered) == sorted([*reads(anyone), *writes(anyone)])
    assert sorted(method.name for method in methods() if method.name not in filtered) == sorted(exempt())
    for reason, role in (("role admin", access_pb2.ROLE_ADMIN), ("owner's key", access_pb2.ROLE_OWNER)):
        [names] = [names for each, names in WITHOUT_A_FILTER.items() if reason in each]
        assert {method_named(name).GetOptions().Extensions[access_pb2.role] for name in names.split()} == {role}


def move_in(stack, library, name, labels, first_seed):
    """Both owners have photos of one object, and one file in common. Each leaves their name on all that they make."""
    users = (stack.client(library, user=user) for user in (f"{name} tagger", f"{name} reviewer", "everyone's tagger"))
    with next(users) as tagger, next(users) as reviewer, next(users) as everyones:
        wait, picture = tagger.operations.wait, scene(1, (1, HERE))
        photos = {
            "seed": (picture, [name]),
            "copy": (scene(first_seed, (1, THERE)), [name, "shared"]),
            "loose": (taken(scene(first_seed + 1, (1, SMALLER)), day=first_seed), []),
            "deleted": (scene(first_seed + 2, size=(64, 48)), []),
        }
        files = [
            PhotoFile(f"{name} {role}", data, labels, albums, source_folder=name)
            for role, (data, albums) in photos.items()
        ]
        assert {result.outcome for result in tagger.photos.add_all(files)} == {"added"}
        tagger.tags.create(f"{name} deleted", f"{name} gone")
        tagger.photos.delete(f"{name} deleted")
        propagation = wait(tagger.objects.propagate(f"{name} seed", f"{name} badge", HERE, labels=labels))
        for tag in ("former", "name", "blocked"):
            tagger.tags.create(f"{name} copy", f"{name} {tag}")
        reviewer.tags.review(accept=[everyones.tags.create(f"{name} copy", "common").tagging_id])
        reviewer.tags.review(reject=[tagger.tags.create(f"{name} loose", f"{name} mistake").tagging_id])
        wait(tagger.tag_list.merge([f"{name} former"], f"{name} name"))
        wait(tagger.tag_list.block(f"{name} blocked"))
        tagger.vocabulary.keep([f"{name} kept"])
        for album in (name, "shared"):
            tagger.groups.add_album(album)
        train(tagger)
        wait(tagger.suggestions.start(top=1, labels=labels))
        tagger.standing_objects.wait()
        [standing] = tagger.standing_objects.list(labels=labels)
        [example] = tagger.standing_objects.examples(standing.object_id)
        return Owner(name, labels, picture, propagation.operation_id, standing.object_id, example.example_id)


@dataclass
class Walker:
    gateway: LoneGateway
    key: str
    library: str
    client: Client

    def ask(self, name, fields, labels):
        """The answers, or the name of the error's code. An operation that the call starts is waited for."""
        request = request_for(method_named(name), self.library, **fields)
        filter_holder(request).labels.update(labels)
        try:
            answers = list(self.gateway.start(method_named(name), self.key, iter([request])))
        except grpc.RpcError as error:
            return error.code().name
        for answer in answers:
            for each in [answer] if isinstance(answer, Operation) else getattr(answer, "operations", ()):
                each.CopyFrom(self.client.operations.wait(each))
        return [MessageToDict(answer, preserving_proto_field_name=True) for answer in answers]

    def walk(self, calls, labels):
        return {name: [self.ask(name, fields, labels) for fields in requests] for name, requests in calls.items()}


def marked(answers):
    return {name for name, answer in answers.items() if MARK in str(answer).casefold()}


def comparable(value):
    if isinstance(value, dict):
        return {name: comparable(each) for name, each in value.items() if name not in MAY_DIFFER}
    return list(map(comparable, value)) if isinstance(value, list) else value


def differences(before, after):
    pairs = {name: (comparable(before[name]), comparable(after[name])) for name in before}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def test_under_a_filter_no_call_shows_or_stores_anything_of_another_owner(stack, client, library):
    with stack.channel() as channel:
        walker = Walker(LoneGateway(None, stack.address, channel, client), stack.key, library, client)
        b = move_in(stack, library, "b", B, 2)
        alone = walker.walk(reads(b), B)
        assert not [name for name, answers in alone.items() if any(isinstance(each, str) for each in answers)]

        list(client.groups.add_all([GroupPhoto(f"{MARK} stock", scene(20, (1, HERE)), [f"{MARK} material"])]))
        a = move_in(stack, library, f"a {MARK}", A, 12)
        client.operations.wait(client.suggestions.start(a.name, top=100))
        # With no filter the marks show, so the walk would see one. The others answer with numbers or the caller's ids.
        everything = walker.walk(reads(a), {})
        assert everything.keys() - marked(everything) == {"GetModel", "WaitStandingObjects", "ListLikelyObjects"}

        beside_a = walker.walk(reads(b), B)
        assert marked(beside_a) == set()
        assert differences(alone, beside_a) == {}  # so no count has changed either

        # What b cannot see is not there for b, even by its id.
        by_id = ["GetAlbum", "AnnotateAlbum", "GetGroup", "ListPropagationMatches", "GetOperation", "WaitOperation"]
        by_id += ["GetStandingObject", "SuggestTags", "PropagatePhoto", "UpdateStandingObject"]
        by_id += ["CancelOperation", "UndoOperation", "AnnotatePhoto", "ListLikelyObjects"]
        by_id += ["ListObjectExamples", "RemoveObjectExample"]
        theirs = reads(a) | writes(a)
        assert {name: walker.ask(name, theirs[name][0], B) for name in by_id} == dict.fromkeys(by_id, "NOT_FOUND")

        as_a = walker.walk(reads(a), A)
        for name, requests in writes(b).items():
            answers = walker.walk({name: requests}, B)
            assert not [each for each in answers[name] if isinstance(each, str)], name
            stored = walker.ask("ListTaggings", {"states": TagState.values()[1:], "page_size": 1000}, B)
            assert marked({name: [answers, stored]}) == set()
        assert marked(walker.walk(reads(b), B)) == set()
        assert differences(as_a, walker.walk(reads(a), A)) == {}  # nor did b's writes reach a
