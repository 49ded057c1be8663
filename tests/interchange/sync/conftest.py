import pytest


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def sync(lines, folder):
    """Runs once, and gives what was reported, less the sidecars that were written unless they are asked for."""

    def sync(*options, written=False, top=folder, **settings):
        found = lines("sync", top, "--settle", 0, *options, **settings)
        shown = (each for each in found if written or each["action"] != "written")
        return sorted(tuple(filter(None, (each["photo"], each["action"], each["detail"]))) for each in shown)

    return sync
