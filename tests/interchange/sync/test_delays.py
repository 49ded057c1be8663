from types import SimpleNamespace

from tagweave.interchange.sync import delays


def test_a_file_is_read_once_it_has_stayed_the_same_and_a_failure_ever_more_seldom(monkeypatch):
    clock, held = SimpleNamespace(monotonic=None), delays.Delays(5)
    monkeypatch.setattr(delays, "time", clock)

    def is_ready(at, size):
        clock.monotonic = lambda: at
        held.begin_look()
        return held.is_ready("a.jpg", {"a.jpg": size})

    assert [is_ready(*each) for each in [(0, 1), (4, 1), (6, 2), (10, 2)]] == [False] * 4
    assert (held.waiting, held.seconds_left(), held.is_any_due()) == ({"a.jpg"}, 1, False)
    clock.monotonic = lambda: 11
    assert held.is_any_due() and is_ready(11, 2)
    for failed, again in [(11, 71), (71, 191)]:
        assert is_ready(failed, 2)
        held.fail("a.jpg", {"a.jpg": 2})
        assert not is_ready(again - 1, 2) and not held.waiting
    assert [is_ready(190.5, 3), is_ready(196, 3)] == [False, True]
