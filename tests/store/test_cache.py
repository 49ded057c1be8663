import pytest

from tagweave.store.blobs import Blobs
from tagweave.store.cache import RedisCache, RedisOptions, content_hash
from tagweave.store.memory_tier import MemoryTier
from tagweave.store.models import LostModel, ModelStore
from tests.redis_server import running_redis

MODEL = b"a group model"
DIGEST = content_hash(MODEL)
PATIENT = RedisOptions(timeout_seconds=10, rest_seconds=0, max_value_bytes=100)


@pytest.fixture
def redis():
    with running_redis() as server:
        yield server


@pytest.fixture
def cache(redis):
    cache = RedisCache(redis.url, PATIENT)
    yield cache
    cache.close()


def test_a_value_is_its_librarys_alone_and_expires(redis, cache):
    cache.put("a", DIGEST, MODEL)
    assert (cache.get("a", DIGEST), cache.get("b", DIGEST)) == (MODEL, None)
    assert redis.client.ttl(redis.client.keys()[0]) > 0


def test_forgetting_a_library_spares_the_others(cache):
    for library in ("a", "ab"):
        cache.put(library, DIGEST, MODEL)
    cache.forget("a")
    cache.forget("*")
    assert (cache.get("a", DIGEST), cache.get("ab", DIGEST)) == (None, MODEL)


def test_garbage_is_a_miss_and_is_replaced(redis, cache):
    cache.put("a", DIGEST, MODEL)
    [key] = redis.client.keys()
    for spoil in (redis.client.set, redis.client.lpush):
        redis.client.delete(key)
        spoil(key, b"garbage")
        assert cache.get("a", DIGEST) is None
        cache.put("a", DIGEST, MODEL)
        assert cache.get("a", DIGEST) == MODEL


def test_a_large_value_stays_out_of_redis(redis, cache):
    cache.put("a", content_hash(MODEL * 10), MODEL * 10)
    assert redis.client.keys() == []


def test_redis_is_used_again_once_it_is_back(redis, cache):
    redis.stop()
    cache.put("a", DIGEST, MODEL)
    assert cache.get("a", DIGEST) is None
    redis.start()
    cache.put("a", DIGEST, MODEL)
    assert cache.get("a", DIGEST) == MODEL


def test_a_hung_redis_is_a_miss_and_is_then_left_alone(redis):
    cache = RedisCache(redis.url, RedisOptions(timeout_seconds=0.05, rest_seconds=3600))
    redis.hang()
    assert cache.get("a", DIGEST) is None
    redis.stop()
    redis.start()
    cache.put("a", DIGEST, MODEL)
    assert redis.client.keys() == []


def test_a_model_comes_from_memory_then_redis_then_storage(tmp_path, redis, cache):
    def fresh_process():
        return ModelStore(Blobs(tmp_path), cache, memory_bytes=100)

    warm = fresh_process()
    assert warm.read("a", warm.write("a", MODEL), bytes) == MODEL
    warm.keep_only("a", [])
    assert fresh_process().read("a", DIGEST, bytes) == MODEL
    redis.client.flushall()
    assert warm.read("a", DIGEST, bytes) == MODEL
    with pytest.raises(LostModel):
        fresh_process().read("a", DIGEST, bytes)


def test_memory_drops_what_was_used_longest_ago():
    memory = MemoryTier(max_bytes=10)
    for key in ("first", "second", "second"):
        memory.put("a", key, key, 4)
    memory.get("a", "first")
    memory.put("a", "third", "third", 4)
    memory.put("a", "huge", "huge", 11)
    assert [memory.get("a", key) for key in ("first", "second", "third", "huge")] == ["first", None, "third", None]
    assert memory.get("b", "first") is None
