import pytest

from tagweave.features.encoders.loading import load_proposer
from tagweave.runtime.settings import Settings
from tests.support import needs


@pytest.fixture(scope="module")
def proposer():
    """With the default grid, and not the small one of the tests' servers."""
    needs.models()
    return load_proposer(Settings().models, Settings.model_fields["proposal_grid"].default)
