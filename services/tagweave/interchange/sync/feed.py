"""Learns from a library's change feed which photos have changed there."""

from dataclasses import dataclass, field

from tagweave import client as api
from tagweave.interchange.sync.state import State
from tagweave.v1.libraries_pb2 import Change

_PAGE_SIZE = 1000


@dataclass
class News:
    token: str
    changed: set[str] = field(default_factory=set)
    renamed: set[str] = field(default_factory=set)  # the ids that photos have left
    restored: bool = False

    def save_token(self, state: State) -> None:
        state.set_fact("token", self.token)


def read_news(client: api.Client, state: State) -> News:
    """A library that was restored from a backup may lack photos, so all files are then offered to it again."""
    try:
        return _since(client, News(state.fact("token", "")))
    except api.OutOfRange as error:
        if "rolled back" not in str(error):  # the feed has only been compacted
            return _since(client, News(""))
    except api.InvalidArgument:  # the token is another library's, which had this name
        pass
    state.forget_files()
    return _since(client, News("", restored=True))


def _since(client: api.Client, news: News) -> News:
    is_whole, tags = not news.token, set[str]()
    for page in client.libraries.changes(news.token, _PAGE_SIZE):
        news.token = page.next_page_token
        for change in page.changes:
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
