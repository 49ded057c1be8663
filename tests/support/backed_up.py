"""A library with something of everything, and a backup of it."""

from types import SimpleNamespace

from tests.support.scenes import HERE, add_copies, scene
from tests.support.teaching import teach


def answers(client, library):
    matches = client.objects.find("seed", HERE).matches
    return {
        "library": client.libraries.get(library),
        "photos": list(client.photos.list()),
        "taggings": list(client.tags.list()),
        "groups": list(client.groups.list()),
        "objects": list(client.standing_objects.list()),
        "operations": list(client.operations.list()),
        "changes": [change for page in client.libraries.changes() for change in page.changes],
        "matches": [(match.photo_id, match.box, match.certain) for match in matches],
        "scores": [match.score for match in matches],
        "album": client.albums.annotate(["seed", "other"], top=2),
    }


def back_up(client, library, file):
    """While it runs, one photo is deleted and another added."""
    client.libraries.create(library, auto_predict=False)
    add_copies(client)
    teach(client)
    propagation = client.operations.wait(client.objects.propagate("seed", "badge", HERE))
    key = client.keys.create("reader", "read", [library]).secret
    before = answers(client, library)
    writes = [lambda: client.photos.delete("other"), lambda: client.photos.add("late", scene(9))]
    summary = client.backups.save(file, [library], progress=lambda done: writes and writes.pop(0)())
    assert (summary.picture_count, summary.lost_count, writes) == (13, 0, [])
    return SimpleNamespace(client=client, file=file, before=before, propagation=propagation, key=key)
