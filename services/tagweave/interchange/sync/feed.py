"""Learns from a library's change feed which photos have changed there."""

from dataclasses import dataclass, field

from tagweave import client as api
from tagweave.interchange.sync.state import State
from tagweave.v1.libraries_pb2 import Change

_PAGE_SIZE = 1000


@dataclass
class News:
    token: str
    number: int  # of the last change
    changed: set[str] = field(default_factory=set)
    renamed: set[str] = field(default_factory=set)  # the ids that photos have left

    def save_token(self, state: State) -> None:
        state.set_fact("feed", [self.token, self.number])


def read_news(client: api.Client, state: State, *, check_library: bool) -> News:
    """With `check_library`, it also notices a library that was restored from a backup."""
    token, number = state.fact("feed", ["", 0])
    try:
        if not (check_library and client.libraries.get(client.libraries.library).change_number < number):
            return _since(client, News(token, number))
    except api.OutOfRange:  # the feed has been compacted
        return _since(client, News("", 0))
    except api.InvalidArgument:  # the token is another library's, which had this name
        pass
    state.forget_files()
    return _since(client, News("", 0))


def _since(client: api.Client, news: News) -> News:
    is_whole, tags = not news.token, set[str]()
    for page in client.libraries.changes(news.token, _PAGE_SIZE):
        news.token = page.next_page_token
        for change in page.changes:
            news.number = change.number
            if change.resource == Change.RESOURCE_PHOTO and change.new_id:
                news.renamed.add(change.resource_id)
            elif change.resource == Change.RESOURCE_PHOTO and not change.deleted:
                news.changed.add(change.resource_id)
            elif change.resource == Change.RESOURCE_TAG and not (change.deleted or is_whole):
                tags.add(change.resource_id)  # its spelling may have changed
            elif change.photo_id:
                news.changed.add(change.photo_id)
    news.changed |= {photo.photo_id for tag in tags for photo in client.photos.list(tags=[tag])}
    return news
