from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tagweave.domain.photos.capture import EPOCH, CaptureDate
from tagweave.domain.photos.events import EventOptions, Shot, split_into_events

MINUTE, HOUR, DAY = 60, 3600, 86_400
ROME, TIVOLI, PARIS = (41.9, 12.5), (41.96, 12.8), (48.86, 2.35)


def shot_at(name, time, place):
    return Shot(name, None if time is None else CaptureDate(EPOCH + timedelta(seconds=time)), place)


def events_of(*dates, places=()):
    shots = [Shot(f"{n:02}", CaptureDate.parse(date), dict(places).get(n)) for n, date in enumerate(dates)]
    return {event.name: sorted(int(shot.name) for shot in event.shots) for event in split_into_events(shots)}


def sizes(times, places=None):
    shots = [shot_at(f"{n:04}", time, places[n] if places else None) for n, time in enumerate(times)]
    return [len(event.shots) for event in split_into_events(shots)]


def run(start, count, pause):
    return [start + number * pause for number in range(count)]


def test_the_same_pause_ends_a_busy_event_and_not_a_slow_one():
    assert sizes(run(0, 11, MINUTE) + run(4 * HOUR, 12, MINUTE)) == [11, 12]
    assert sizes(run(0, 11, HOUR) + run(14 * HOUR, 12, HOUR)) == [23]


def test_a_pause_after_a_burst_ends_nothing_and_days_apart_always_do():
    assert sizes(run(0, 30, 1) + run(HOUR, 30, 1)) == [60]
    assert sizes(run(0, 3, 2 * DAY)) == [1, 1, 1]


def test_a_move_ends_an_event_unless_the_camera_is_travelling():
    assert sizes(run(0, 10, 30 * MINUTE), [ROME] * 4 + [TIVOLI] * 6) == [4, 6]
    assert sizes(run(0, 10, 10 * MINUTE), [(42 + number / 4, 12) for number in range(10)]) == [10]
    assert sizes(run(0, 4, MINUTE), [(0, 179.999), (0, -179.999)] * 2) == [4]


def test_photos_with_no_place_go_to_their_side_of_the_journey():
    assert sizes([0, 60, 120, HOUR, HOUR + 60], [ROME, None, None, None, PARIS]) == [3, 2]


def test_photos_with_no_time_go_by_place_then_by_their_neighbours_names():
    facts = [(0, None), (None, None), (60, None), (None, None), (9 * DAY, None), (None, PARIS), (None, PARIS)]
    events = split_into_events(shot_at(f"img{n}", *each) for n, each in enumerate(facts))
    assert [(event.name, sorted(shot.name[-1] for shot in event.shots), event.coherent) for event in events] == [
        ("1970-01-01T00:00:00Z", ["0", "1", "2"], True),
        ("1970-01-10T00:00:00Z", ["4"], True),
        ("near 48.90,2.40", ["5", "6"], True),
        ("undated", ["3"], False),
    ]


def test_a_camera_with_no_zone_stays_with_the_phone_beside_it_on_each_trip():
    tokyo = ["2024-05-01T14:00+09:00", "2024-05-01T14:05", "2024-05-01T05:10Z", "2024-05-01T14:15"]
    california = ["2024-06-10T20:55", "2024-06-10T21:00-07:00", "2024-06-10T21:05"]
    assert events_of(*tokyo, *california, "2024-07-01T09:00") == {
        "2024-05-01T14:00:00+09:00": [0, 1, 2, 3],
        "2024-06-10T20:55:00-07:00": [4, 5, 6],
        "2024-07-01T09:00:00Z": [7],
    }


def test_two_phones_in_different_zones_agree_by_utc():
    assert events_of("2024-05-01T14:00+09:00", "2024-05-01T07:05+02:00") == {"2024-05-01T14:00:00+09:00": [0, 1]}


def test_a_time_in_utc_gets_its_local_day_from_its_place():
    assert list(events_of("2023-06-11T04:00Z", places={0: (37.8, -122.4)})) == ["2023-06-10T20:00:00-08:00"]


def test_a_day_joins_that_day_s_only_event_and_other_rough_dates_make_their_own():
    assert events_of("2021-03-04T21:00-07:00", "2021-03-04", "2021-03-05", "2021-03", "2021", "2021") == {
        "2021": [4, 5],
        "2021-03": [3],
        "2021-03-04T21:00:00-07:00": [0, 1],
        "2021-03-05": [2],
    }
    assert events_of("2021-03-04T09:00", "2021-03-04T21:00", "2021-03-04")["2021-03-04"] == [2]
    assert events_of("2021-03-04T09:00", "2021-03-04", places={0: ROME, 1: PARIS})["2021-03-04"] == [1]


@settings(max_examples=50)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "1985", "1985-07-01", "1800-01-01T00:00+14:00", "9998-12-31T23:59-12:00"])
            | st.from_regex(r"1985-07-0[1-3]T[01][0-9]:00(Z|\+09:00|-07:00|)", fullmatch=True),
            st.none() | st.tuples(st.floats(-90, 90), st.floats(-180, 180)),
        )
    )
)
def test_each_photo_is_in_one_event_of_bounded_size_whatever_the_order(facts):
    shots = [Shot(str(n), CaptureDate.parse(date), place) for n, (date, place) in enumerate(facts)]
    options = EventOptions(max_photos=3)
    events = split_into_events(shots, options)
    assert sorted(shot.name for event in events for shot in event.shots) == sorted(shot.name for shot in shots)
    assert all(1 <= len(event.shots) <= 3 for event in events)
    assert len({event.name for event in events}) == len(events)
    assert split_into_events(reversed(shots), options) == events
