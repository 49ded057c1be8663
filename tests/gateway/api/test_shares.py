import pytest

from tagweave.client import FailedPrecondition, NotFound
from tagweave.v1.libraries_pb2 import Change
from tests.support.scenes import view
from tests.support.teaching import feed, teach, train


def test_a_share_is_offered_chosen_and_revoked(stack, client, library):
    model, photo = teach(client), {"a": view("chelsea.png", 9)}
    names = [client.libraries.create(f"{library}-{n}", auto_predict=False).library_id for n in (1, 2)]
    with stack.client(names[0]) as borrower, stack.client(names[1]) as third:

        def refused(caller):
            with pytest.raises(FailedPrecondition, match="no model is trained"):
                caller.albums.annotate(photo)

        for owner in (library, "absent"):
            with pytest.raises(NotFound, match=f"owner_library_id: no library '{owner}' shares"):
                borrower.shares.use(owner)
        assert client.shares.create(names[0]) == client.shares.create(names[0])
        refused(borrower)
        borrower.shares.use(library)
        assert borrower.albums.annotate(photo) == client.albums.annotate(photo)
        assert (borrower.groups.model().version, borrower.groups.model().shared_by) == (model.version, library)
        assert [[share.in_use for share in each.shares.list()] for each in (borrower, client)] == [[True], [False]]
        assert not [*borrower.groups.list(), *borrower.groups.photos(), *borrower.vocabulary.list()]
        borrower.shares.create(names[1])
        third.shares.use(names[0])
        refused(third)

        client.shares.delete(names[0])
        refused(borrower)
        client.shares.create(names[0])
        refused(borrower)
        borrower.shares.use(library)
        train(client)
        client.libraries.delete(library, force=True)
        refused(borrower)
        models = [deleted for _, deleted in feed(borrower, Change.RESOURCE_MODEL)]
        assert models == [False, True, False, False, True]
        assert feed(borrower, Change.RESOURCE_SHARE)[-1] == (f"{library}/{names[0]}", True)
