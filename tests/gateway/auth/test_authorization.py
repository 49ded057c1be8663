"""The walks take their calls from the descriptors, so a new one is covered with no edit here."""

import base64
import contextvars
import hashlib
import importlib
import pkgutil
from contextlib import closing

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tagweave import v1
from tagweave.client import Client, GroupPhoto, InvalidArgument, NotFound, PermissionDenied, PhotoFile, Stored
from tagweave.domain import errors
from tagweave.gateway.auth.authorization import NEEDING_A_PREFIX, OF_NO_LIBRARY, KeyGuard
from tagweave.gateway.auth.callers import OWNER, Caller
from tagweave.gateway.auth.request_limits import MAX_CHARACTERS, MAX_ENTRIES
from tagweave.gateway.servicer import PUBLIC_SERVICES
from tagweave.store.catalog import operations
from tagweave.store.catalog.database import Catalog
from tagweave.store.catalog.parameters import (
    BlockParameters,
    MergeParameters,
    PropagationParameters,
    SuggestionParameters,
    TrainingParameters,
    UndoParameters,
)
from tagweave.v1 import access_pb2
from tagweave.v1.access_pb2 import ROLE_ADMIN, ROLE_OWNER, ROLE_READ, ROLE_TAG
from tests.support.lone_gateway import OWNER_KEY, lone_gateway, method_named, methods, request_for
from tests.support.scenes import scene

ROLES = {"read": ROLE_READ, "tag": ROLE_TAG, "admin": ROLE_ADMIN}
ALBUMS = {"paths": ["album_ids"]}


def role_of(method):
    return method.GetOptions().Extensions[access_pb2.role]


def within_a_library():
    return [method for method in methods() if role_of(method) != ROLE_OWNER and method.full_name not in OF_NO_LIBRARY]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with lone_gateway(tmp_path_factory.mktemp("access")) as running:
        yield running


def test_every_public_service_is_served_and_every_call_names_a_role_and_a_library():
    files = [each.name for each in pkgutil.iter_modules(v1.__path__) if each.name.endswith("_pb2")]
    described = [importlib.import_module(f"tagweave.v1.{name}").DESCRIPTOR for name in files]
    assert {each.full_name for file in described for each in file.services_by_name.values()} == set(PUBLIC_SERVICES)
    assert [method.name for method in methods() if not role_of(method)] == []
    assert [method.name for method in within_a_library() if "library_id" not in method.input_type.fields_by_name] == []
    # A remembered answer is found by its kind of request, which must therefore belong to one role.
    assert len({(m.input_type, role_of(m)) for m in methods()}) == len({m.input_type for m in methods()})


def test_every_call_refuses_no_key_a_wrong_key_and_a_revoked_one(gateway):
    revoked = gateway.owner.keys.create("gone", "admin", ["default"])
    gateway.owner.keys.revoke(revoked.key.key_id)
    for key in (None, "", "wrong", OWNER_KEY[:-1], revoked.secret):
        codes = {method.name: gateway.status(method, key, request_for(method, "default"))[0] for method in methods()}
        assert codes == dict.fromkeys(codes, "UNAUTHENTICATED")


@pytest.mark.parametrize("prefix", ["", "site-"])
@pytest.mark.parametrize("role", ROLES)
def test_every_call_refuses_a_lower_role_and_no_other(gateway, role, prefix):
    library = gateway.library(prefix)
    key = gateway.prefix_key(role, prefix) if prefix else gateway.key(role, library)
    in_order = sorted(methods(), key=lambda method: method.name == "DeleteLibrary")
    codes = {method: gateway.status(method, key, request_for(method, library))[0] for method in in_order}
    refused = {method.full_name for method, code in codes.items() if code == "PERMISSION_DENIED"}
    above = {method.full_name for method in methods() if role_of(method) > ROLES[role]}
    assert refused == (above if prefix else above | NEEDING_A_PREFIX)
    assert {m.name: code for m, code in codes.items() if code in ("UNAUTHENTICATED", "UNIMPLEMENTED", "INTERNAL")} == {}


@pytest.mark.parametrize(("prefix", "beside"), [("", ""), ("site-", "site"), ("a_", "ab"), ("site-", "my-site-")])
def test_every_call_refuses_another_librarys_key_alike_whether_or_not_the_library_exists(gateway, prefix, beside):
    key = gateway.prefix_key("admin", prefix) if prefix else gateway.key("admin", gateway.library())
    other = gateway.library(beside)

    def answers():
        return {method.name: gateway.status(method, key, request_for(method, other)) for method in within_a_library()}

    while_it_exists = answers()
    assert {code for code, _ in while_it_exists.values()} == {"PERMISSION_DENIED"}
    gateway.owner.libraries.delete(other)
    assert answers() == while_it_exists


def test_every_call_refuses_a_request_with_no_library(gateway):
    for key in (OWNER_KEY, gateway.prefix_key("admin", "site-")):
        codes = {method.name: gateway.status(method, key, request_for(method))[0] for method in within_a_library()}
        assert codes == dict.fromkeys(codes, "INVALID_ARGUMENT")


def test_no_stream_can_switch_library(gateway):
    own, other = gateway.library(), gateway.library()
    key_to_both = Admitting(Caller("k", ROLE_ADMIN, {own: "1", other: "2"}))
    streams = [method for method in within_a_library() if method.client_streaming]
    assert streams
    for method in streams:
        check = key_to_both.asks(method.containing_service.full_name, method.name)
        for library in (own, "", own):
            check(request_for(method, library))
        with pytest.raises(errors.InvalidArgument, match="library_id: must not change"):
            check(request_for(method, other))
    add = method_named("AddPhotos")
    sent = [request_for(add, library, upload={"photo_id": "a", "checksum": "0" * 64}) for library in (own, other)]
    assert gateway.status(add, gateway.key("tag", own), *sent)[1] == "library_id: must not change within a stream"


class Admitting:
    """Stands for the keyring and the call, so that the rules can be asked directly."""

    def __init__(self, caller):
        self._caller = caller

    def admit(self, secret, call):
        return self._caller

    def invocation_metadata(self):
        return [("authorization", "Bearer any")]

    def asks(self, service, name):
        # In a context of its own, or the caller would stay on for later tests.
        return contextvars.Context().run(KeyGuard(self, [service]), f"/{service}/{name}", self)


def test_a_call_that_names_no_role_or_no_library_is_closed():
    file = descriptor_pb2.FileDescriptorProto(name="forgetful.proto", package="forgetful", message_type=[{"name": "M"}])
    calls = [{"name": name, "input_type": "M", "output_type": "M"} for name in ("NoRole", "NoLibrary")]
    file.service.add(name="Service", method=calls).method[1].options.Extensions[access_pb2.role] = ROLE_READ
    descriptor_pool.Default().Add(file)
    for name in ("NoRole", "Unlisted"):
        with pytest.raises(errors.PermissionDenied, match="names no role"):
            Admitting(OWNER).asks("forgetful.Service", name)
    with pytest.raises(errors.PermissionDenied, match="needs the owner's key"):
        Admitting(Caller("k", ROLE_ADMIN, {})).asks("forgetful.Service", "NoLibrary")


def test_health_needs_no_key(gateway):
    answer = health_pb2_grpc.HealthStub(gateway.channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


def test_a_key_lists_its_own_libraries_alone(gateway):
    own = sorted(gateway.library() for _ in range(2))
    with gateway.client(gateway.key("read", *own)) as client:
        assert [library.library_id for library in client.libraries.list()] == own
    assert {"default", *own} <= {library.library_id for library in gateway.owner.libraries.list()}


def test_a_prefix_key_makes_lists_shares_and_deletes_libraries_under_its_prefix_alone(gateway):
    earlier, beside = gateway.library("p_"), [gateway.library(start) for start in ("p", "p-", "pq_", "q_")]
    with gateway.client(gateway.prefix_key("admin", "p_"), "p_zed") as site:
        site.libraries.create("p_zed", auto_predict=False)
        assert [library.library_id for library in site.libraries.list()] == [earlier, "p_zed"]
        site.shares.create(earlier)
        for name in (*beside, "absent"):
            with pytest.raises(PermissionDenied, match=f"borrower_library_id: this key does not open .*'{name}'"):
                site.shares.create(name)
        site.libraries.delete("p_zed")
        site.libraries.create("p_zed", auto_predict=False)
        assert list(site.shares.list()) == []


@pytest.mark.parametrize("prefix", ["site", "-", "Site-", "site-%", "site-\n", "s" * 62 + "-"])
def test_a_prefix_must_start_an_id_and_end_a_word(gateway, prefix):
    with pytest.raises(InvalidArgument, match="library_prefix: must"):
        gateway.prefix_key("read", prefix)
    with pytest.raises(InvalidArgument, match="not both"):
        gateway.owner.keys.create("a test", "read", ["default"], prefix="site-")


def test_a_library_made_again_does_not_answer_to_an_old_key(gateway):
    library = gateway.library()
    with gateway.client(gateway.key("admin", library), library) as client:
        client.albums.create("old")  # the gateway now holds the key, with this library
        gateway.owner.libraries.delete(library)
        gateway.owner.libraries.create(library, auto_predict=False)
        for deed in (lambda: client.albums.create("new"), lambda: client.libraries.get(library)):
            with pytest.raises(PermissionDenied, match="does not open"):
                deed()
        assert list(client.libraries.list()) == []


def test_offering_a_share_needs_both_libraries_and_shows_no_names(gateway):
    own, other = gateway.library(), gateway.library()
    with gateway.client(gateway.key("admin", own), own) as lender:
        with gateway.client(gateway.key("admin", other), other) as borrower:
            for name, asking in ((other, own), ("absent", "absent")):
                with pytest.raises(PermissionDenied, match=f"borrower_library_id: this key does not open .*'{name}'"):
                    lender.shares.create(name)
                with pytest.raises(NotFound, match=f"does not share with '{name}'"):
                    lender.shares.delete(name)
                with pytest.raises(NotFound, match=f"no library '{asking}' shares"):
                    borrower.shares.use(asking)
            with gateway.client(gateway.key("admin", own, other), own) as both:
                both.shares.create(other)
            borrower.shares.use(own)
            assert [share.in_use for share in borrower.shares.list()] == [True]
        lender.shares.delete(other)
        assert list(lender.shares.list()) == []


def test_replacing_a_photo_needs_admin_in_any_message(gateway):
    library, add = gateway.library(), method_named("AddPhotos")
    upload = {"photo_id": "a", "checksum": "0" * 64}
    sent = [request_for(add, library, upload=upload), request_for(add, upload=upload | {"replace": True})]
    refusal = ("PERMISSION_DENIED", "replace needs the role admin, and this key has the role tag")
    assert gateway.status(add, gateway.key("tag", library), *sent) == refusal
    assert gateway.status(add, gateway.key("admin", library), *sent) == ("OK", "")


ASKED = {
    "training": TrainingParameters("embedding"),
    "propagation": PropagationParameters(),
    "suggesting": SuggestionParameters("", "embedding", True, False, [], None),
    "merging": MergeParameters(["a"], "b"),
    "blocking": BlockParameters("a"),
    "undo": UndoParameters("a"),
}


def finished_operation(gateway, library, kind):
    with closing(Catalog(gateway.settings.catalog_location)) as catalog, catalog.writing(library) as tx:
        operation_id = operations.create(tx, "", ASKED[kind]).operation_id
        operations.cancel(tx, operation_id)
    return operation_id


def test_a_remembered_answer_is_not_given_to_a_lower_role(gateway):
    library = gateway.library()
    training = finished_operation(gateway, library, "training")
    for name, fields, enough, too_low in [
        ("CreateAlbum", {"album_id": "trip"}, "tag", "read"),
        ("CancelOperation", {"operation_id": training}, "admin", "tag"),
    ]:
        method = method_named(name)
        request = request_for(method, library, request_id=name, **fields)
        codes = [gateway.status(method, gateway.key(role, library), request)[0] for role in (enough, too_low, enough)]
        assert codes == ["OK", "PERMISSION_DENIED", "OK"]


def test_another_librarys_operation_is_as_unknown_as_none(gateway):
    own, other = gateway.library(), gateway.library()
    key, theirs = gateway.key("admin", own), finished_operation(gateway, other, "propagation")
    for method in (each for each in within_a_library() if "operation_id" in each.input_type.fields_by_name):
        real, unreal = (gateway.status(method, key, request_for(method, own, operation_id=n)) for n in (theirs, "none"))
        assert real[0] != "OK"
        assert (real[0], real[1].replace(theirs, "none")) == unreal


def test_another_librarys_thumbnail_and_bytes_are_out_of_reach(stack, client, library):
    picture = scene(1, size=(200, 150))
    client.photos.add("theirs", picture)
    own = client.libraries.create(f"{library}-own", auto_predict=False).library_id
    key = client.keys.create("a tenant", "admin", [own]).secret
    with Client(stack.address, key, library=library) as outsider, pytest.raises(PermissionDenied):
        outsider.photos.thumbnail("theirs")
    with Client(stack.address, key, library=own) as tenant:
        with pytest.raises(NotFound):
            tenant.photos.thumbnail("theirs")
        [borrowed] = tenant.groups.add_all([GroupPhoto("g", Stored(hashlib.sha256(picture).hexdigest()), ["sky"])])
        assert isinstance(borrowed.error, NotFound)
        assert [each.outcome for each in tenant.photos.add_all([PhotoFile("mine", picture)])] == ["added"]
        assert tenant.photos.thumbnail("mine") == client.photos.thumbnail("theirs")


def test_a_page_token_is_opaque_and_good_for_its_own_list_alone(gateway):
    own, other, method = gateway.library(), gateway.library(), method_named("ListAlbums")
    with gateway.client(OWNER_KEY, own) as client:
        for name in ("a holiday", "b", "c"):
            client.albums.create(name)
    [page] = gateway.start(method, OWNER_KEY, iter([request_for(method, own, page_size=1)]))
    token, sealed = page.next_page_token, base64.urlsafe_b64decode(page.next_page_token)
    assert b"holiday" not in sealed
    [rest] = gateway.start(method, OWNER_KEY, iter([request_for(method, own, page_token=token)]))
    assert [album.album_id for album in rest.albums] == ["b", "c"]

    refusal = ("INVALID_ARGUMENT", "page_token: did not come from this list with these filters")
    altered = base64.urlsafe_b64encode(sealed[:-1] + bytes([sealed[-1] ^ 1])).decode()
    for library, given in [(other, token), (own, altered), (own, token[:-4]), (own, "!"), (own, "WyJhIl0=")]:
        assert gateway.status(method, OWNER_KEY, request_for(method, library, page_token=given)) == refusal
    for each in paged():
        if each is not method:
            assert gateway.status(each, OWNER_KEY, list_request(each, own, page_token=token)) == refusal, each.name


def list_request(method, library, **fields):
    required = {"text": "sky"} if "text" in method.input_type.fields_by_name else {}
    return request_for(method, library, **required, **fields)


def paged():
    return [method for method in methods() if "page_token" in method.input_type.fields_by_name]


def test_every_list_refuses_a_page_size_out_of_range(gateway):
    for method in paged():
        for size in (-1, 1001):
            answer = gateway.status(method, OWNER_KEY, list_request(method, "default", page_size=size))
            assert answer == ("INVALID_ARGUMENT", f"page_size: is {size}; it must be from 1 to 1000"), method.name


def oversized(message):
    """For each list, map and text at any depth: its name, and the fields of a message in which it is too long."""
    for field in message.fields:
        kind = field.message_type
        if kind and kind.GetOptions().map_entry:
            yield field.name, {field.name: dict.fromkeys(map(str, range(MAX_ENTRIES + 1)), "v")}
        elif field.is_repeated:
            entry = {} if kind else {field.TYPE_STRING: "a", field.TYPE_BYTES: b"a"}.get(field.type, 1)
            yield field.name, {field.name: [entry] * (MAX_ENTRIES + 1)}
        elif kind:
            yield from ((name, {field.name: inner}) for name, inner in oversized(kind))
        elif field.type == field.TYPE_STRING and field.name != "library_id":
            yield field.name, {field.name: " " * (MAX_CHARACTERS + 1)}


def test_every_list_map_and_text_of_every_request_has_a_ceiling(gateway):
    for method in methods():
        for name, fields in oversized(method.input_type):
            code, message = gateway.status(method, OWNER_KEY, request_for(method, "default", **fields))
            assert (code, message.partition(": has ")[0]) == ("INVALID_ARGUMENT", name), method.name


def many(count):
    return [str(number) for number in range(count)]


@pytest.mark.parametrize(
    ("name", "fields", "limit"),
    [
        ("AnnotateAlbum", lambda n: {"photo_ids": many(n)}, 10_000),
        ("CreateTagging", lambda n: {"photo_id": "a", "tag": "t" * n}, 256),
        ("GetPhoto", lambda n: {"photo_id": "p" * n}, 1024),
        ("GetGroup", lambda n: {"group_id": "g" * n}, 256),
        ("GetTrust", lambda n: {"user": "u" * n}, 256),
        ("DeleteAlbum", lambda n: {"album_id": "a", "request_id": "r" * n}, 128),
        ("ListPhotos", lambda n: {"labels": dict.fromkeys(many(n), "v")}, 32),
        ("ListPhotos", lambda n: {"tags": many(n)}, 32),
        ("UpdatePhoto", lambda n: {"photo": {"photo_id": "a", "album_ids": many(n)}, "update_mask": ALBUMS}, 100),
        ("ReviewTaggings", lambda n: {"accept_tagging_ids": many(n)}, 1000),
        ("UndoReviews", lambda n: {"tagging_ids": many(n)}, 1000),
        ("ListTaggings", lambda n: {"tagging_ids": many(n)}, 1000),
        ("OverrideVocabulary", lambda n: {"tags": many(n), "request_id": "\n"}, 1000),
        ("DescribePhotos", lambda n: {"checksums": many(n)}, 256),
        ("ListGroupPhotos", lambda n: {"urls": many(n)}, 500),
        ("CreateKey", lambda n: {"name": "k", "role": ROLE_READ, "library_ids": many(n)}, 1000),
    ],
)
def test_a_stated_limit_is_met_one_past_it(gateway, name, fields, limit):
    method = method_named(name)
    at, past = (
        gateway.status(method, OWNER_KEY, request_for(method, "default", **fields(n))) for n in (limit, limit + 1)
    )
    assert "the limit is" not in at[1]
    assert (past[0], past[1].partition("; ")[2]) == ("INVALID_ARGUMENT", f"the limit is {limit}")
