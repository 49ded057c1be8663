"""Whose word a tag rests on, and what that word is worth."""

from tagweave.domain.tags.history import backers
from tagweave.domain.tags.trust import Trust
from tagweave.store.catalog import example_files, examples, reviews, taggings
from tagweave.store.catalog.database import Transaction
from tagweave.store.catalog.examples import Example


class Trusts:
    """Reads each user's trust once in a transaction."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._known: dict[str, Trust] = {}

    def of(self, user: str) -> Trust:
        if user not in self._known:
            self._known[user] = reviews.trust_of(self._tx, user)
        return self._known[user]

    def behind(self, tagging_id: str) -> Trust:
        """Of the most trusted person who wrote or accepted a tag, or else of the user who propagated it."""
        users = backers(taggings.events(self._tx, tagging_id)) or {taggings.get(self._tx, tagging_id).user}
        return max(map(self.of, users), key=lambda trust: trust.score)

    def allow_accepting(self, certain: bool, example: Example | None) -> bool:
        """A certain match needs no review, unless it is of an example that only distrusted users vouch for."""
        if not certain or example is None:
            return certain
        if not example.photo_id:
            file = example_files.find(self._tx, example.tagging_id)
            return file is not None and self.of(file.user).trusted
        return examples.is_current(self._tx, example) and self.behind(example.tagging_id).trusted
