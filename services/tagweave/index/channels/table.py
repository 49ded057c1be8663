"""Every channel by name, with its options."""

from collections.abc import Callable
from functools import partial

from tagweave.domain.vision.meaning import BACKGROUND_CHANNEL, MEANING_CHANNEL
from tagweave.domain.vision.text_query import TEXT_CHANNEL
from tagweave.index.channels.appearance import AppearanceChannel
from tagweave.index.channels.channel import AnyChannel, Resources
from tagweave.index.channels.local_features import LocalFeatureChannel
from tagweave.index.channels.meaning import BackgroundChannel, MeaningChannel
from tagweave.index.channels.paper import PaperChannel
from tagweave.index.channels.text import TextChannel
from tagweave.index.retrieval.binary_codes import BinaryCodeOptions
from tagweave.index.retrieval.paper import PaperOptions
from tagweave.index.retrieval.search import SearchOptions

CHANNELS: dict[str, Callable[[Resources], AnyChannel]] = {
    "local_features": partial(LocalFeatureChannel, options=SearchOptions()),
    "appearance": partial(AppearanceChannel, options=BinaryCodeOptions()),
    "paper": partial(PaperChannel, options=PaperOptions()),
    BACKGROUND_CHANNEL: BackgroundChannel,
    MEANING_CHANNEL: MeaningChannel,
    TEXT_CHANNEL: TextChannel,
}
