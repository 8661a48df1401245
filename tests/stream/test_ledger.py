from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_stream.worker.ledger import Assignment, Ledger

# A fetch: the steps between its records' offsets, and the markers that follow the last of them.
fetches = st.lists(
    st.tuples(st.lists(st.integers(1, 5), max_size=8), st.integers(0, 3)), max_size=12
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(start=st.integers(0, 2**40), fetches=fetches, data=st.data())
def test_the_position_is_always_the_first_unconfirmed_record(start, fetches, data):
    ledger, unconfirmed, end, positions = Ledger(start), set(), start, [start]
    for steps, markers in fetches:
        offsets = list(accumulate(steps, initial=end - 1))[1:]
        end = (offsets[-1] + 1 if offsets else end) + markers
        ledger.open({offset: 7 * offset for offset in offsets}, end)
        unconfirmed |= set(offsets)
        shuffled = data.draw(st.permutations(sorted(unconfirmed)))
        for offset in shuffled[: data.draw(st.integers(0, len(shuffled)))]:
            assert ledger.position == min(unconfirmed)
            ledger.confirm([offset])
            unconfirmed.remove(offset)
            positions.append(ledger.position)
        assert ledger.position == min(unconfirmed, default=end)
        assert ledger.timestamp == (7 * min(unconfirmed) if unconfirmed else -1)
        assert ledger.settled == (not unconfirmed)
    assert positions == sorted(positions)
    ledger.confirm(unconfirmed)
    assert ledger.position == end


def test_an_unconfirmed_first_chunk_is_not_skipped_by_a_later_one():
    ledger = Ledger(0)
    ledger.open({0: -1, 1: -1}, 2)
    ledger.open({2: -1, 3: -1}, 4)
    ledger.confirm([2, 3])
    assert ledger.position == 0


def test_only_positions_that_moved_are_committed_again():
    assignment = Assignment([0, 1], {0: Ledger(5), 1: Ledger(7)}, committed={0: 5, 1: 7})
    assignment.ledgers[1].open({7: -1, 8: -1, 9: -1}, 10)
    assignment.ledgers[1].confirm([7])
    assert assignment.uncommitted() == {1: 8}
