"""Opens the stores and the channels to other services, and hands each part of the gateway its share."""

from contextlib import ExitStack, closing
from functools import partial

from tagweave.gateway.auth.callers import ScopedCatalog
from tagweave.gateway.backends.album_tagger import AlbumTagger
from tagweave.gateway.backends.alignment import Comparer
from tagweave.gateway.backends.connections import ModelBackends, ObjectBackends, PhotoBackends
from tagweave.gateway.backends.object_search import ObjectSearch
from tagweave.gateway.maintenance.blob_gc import BlobCollector
from tagweave.gateway.maintenance.cache_eviction import Caches
from tagweave.gateway.maintenance.sequencer import Sequencer
from tagweave.gateway.models.serving import report_damage
from tagweave.gateway.objects.knowledge import Knowledge
from tagweave.gateway.photos.text_search import TextSearch
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.clients.stored_features import stored_features
from tagweave.runtime.rpc.calls import private_channel
from tagweave.runtime.settings import SERVICES, Settings
from tagweave.store.blobs.storage import Blobs


class Wiring:
    def __init__(self, settings: Settings) -> None:
        self._opened = opened = ExitStack()
        self.catalog = catalog = opened.enter_context(closing(ScopedCatalog(settings.catalog_location)))
        self.blobs = blobs = Blobs(settings.blobs_location)
        names = (name for name in SERVICES if name not in ("gateway", "index"))
        self.channels = {name: opened.enter_context(private_channel(settings, name)) for name in names}
        features = FeatureServiceStub(self.channels["features"])
        tagger = opened.enter_context(closing(AlbumTagger(settings, partial(report_damage, catalog))))
        search = opened.enter_context(closing(ObjectSearch(settings)))
        stored = opened.enter_context(stored_features(settings, blobs))
        comparer = Comparer(features, stored)
        # Twice the cores, so that they stay busy while a photo is on the wire or waits for the disk.
        photos_at_once = 2 * settings.workers

        self.photos = PhotoBackends(catalog, blobs, features, search, comparer, photos_at_once)
        self.objects = ObjectBackends(catalog, search, comparer)
        self.models = ModelBackends(catalog, blobs, tagger, photos_at_once)
        self.text_search = TextSearch(catalog, tagger.describer, search.index)
        self.knowledge = Knowledge()
        self.caches = Caches(catalog, comparer, tagger)
        self.collector = BlobCollector(catalog, blobs, search, tagger, self.caches)
        self.sequencer = Sequencer(catalog)

    def close(self) -> None:
        self._opened.close()
