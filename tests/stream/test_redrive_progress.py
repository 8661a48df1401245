from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.structs import OffsetAndMetadata

from misinfo_stream.kafka.redrive_progress import MAX_SPANS, Progress


def owed(progress, end):
    return [offset for span in progress.owed(end) for offset in span]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.lists(st.booleans(), max_size=40)), max_size=6))
def test_runs_that_stop_anywhere_owe_exactly_the_letters_not_yet_scored(runs):
    committed, end, scored = None, 0, set()
    for new_letters, stays_dead in [*runs, (0, [])]:
        end += new_letters
        progress = Progress.resume(committed, range(end))
        assert owed(progress, end) == [offset for offset in range(end) if offset not in scored]
        for offset, is_dead in zip(owed(progress, end), stays_dead, strict=False):
            progress.advance(offset, is_dead)
            if not is_dead:
                scored.add(offset)
        committed = progress.to_commit()


def test_scattered_dead_letters_all_stay_owed_within_the_brokers_metadata_limit():
    retained = range(2**62, 2**62 + 30 * MAX_SPANS)
    progress = Progress.resume(None, retained)
    for offset in retained:
        progress.advance(offset, is_dead=offset % 3 == 0)
    assert len(progress.to_commit().metadata) <= 4096
    resumed = Progress.resume(progress.to_commit(), retained)
    assert {offset for offset in retained if offset % 3 == 0} <= set(owed(resumed, retained.stop))


def test_progress_in_an_older_topic_of_the_same_name_is_forgotten():
    assert owed(Progress.resume(OffsetAndMetadata(50, "3-4", -1), range(2)), 2) == [0, 1]
