from misinfo_stream.worker.dead_share import WINDOW, DeadShare


def test_a_few_bad_records_or_even_half_pass():
    assert DeadShare(0.95).admit(["dead"] * 50) == 50
    assert DeadShare(0.95).admit(["dead", "scored"] * 1000) == 2000


def test_a_run_of_bad_records_is_held_back_from_its_first():
    assert DeadShare(0.95).admit(["dead"] + ["scored"] * 500 + ["dead"] * 500) == 501


def test_a_trickle_of_bad_records_is_stopped_within_the_window():
    share = DeadShare(0.95)
    assert sum(share.admit(["dead"]) for _ in range(1000)) == 0.95 * WINDOW


def test_ignored_records_do_not_hide_a_schema_change():
    share = DeadShare(0.95)
    written = [share.admit(["ignored"] * 50) and share.admit(["dead"]) for _ in range(1000)]
    assert sum(written) < WINDOW


def test_good_records_clear_the_window():
    share = DeadShare(0.95)
    for outcomes in (["dead"] * 150, ["scored"] * 200, ["dead"] * 150):
        assert share.admit(outcomes) == len(outcomes)


def test_a_limit_of_one_never_pauses():
    assert DeadShare(1).admit(["dead"] * 1000) == 1000
