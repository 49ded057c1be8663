"""The model that a library tags albums with."""

from tagweave.domain.errors import FailedPrecondition
from tagweave.store.catalog import shares
from tagweave.store.catalog.database import Transaction


def model_to_tag_with(tx: Transaction, kind: str) -> shares.ServingModel | None:
    """Only the embedding model can do without one, by words alone."""
    model = shares.serving_model(tx, kind)
    if model is None and kind != "embedding":
        raise untrained(kind)
    return model


def untrained(kind: str) -> FailedPrecondition:
    return FailedPrecondition(f"model: no {kind} model is trained; add groups and run `tagweave train --model {kind}`")
