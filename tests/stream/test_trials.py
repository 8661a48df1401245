from queue import SimpleQueue

from misinfo_model.judgement import Judgement
from misinfo_model.records import Post
from misinfo_stream import metrics
from misinfo_stream.pipeline.record import DeadLetter
from misinfo_stream.pipeline.trials import Trials


def open_trials(share=1.0, patience=0.0):
    trials = Trials(share, patience)
    trials.taker = SimpleQueue()
    return trials


def posts(count):
    return [Post(None, str(number)) for number in range(count)]


def judgement(task, score=None):
    scores = {} if score is None else {task: score}
    flags = [task] * (scores.get(task, 0) >= 0.5)
    return Judgement(bool(flags), flags, scores, {}, {task: "id"}, "en", False)


def compared(task):
    return {
        sample.labels["result"]: sample.value
        for sample in metrics.SHADOW_COMPARISONS.collect()[0].samples
        if sample.labels["task"] == task
    }


def test_the_stated_share_is_drawn_and_each_score_goes_back_to_its_own_post():
    trial = open_trials(share=0.1).offer(posts(20_000), crowded=False)
    assert 1700 < len(trial.texts) < 2300  # seven standard deviations
    trial.answer.set_result([judgement("share", int(text)) for text in trial.texts])
    shadows = trial.meet([judgement("share", 0)] * 20_000)
    assert len(shadows) == len(trial.texts)
    assert all(shadow.scores["share"] == place for place, shadow in shadows.items())


def test_a_late_answer_misses_the_verdicts_but_not_the_metrics():
    trial = open_trials().offer(posts(1), crowded=False)
    assert trial.meet([judgement("late", 0.9)]) == {}
    trial.answer.set_result([judgement("late", 0.1)])
    assert compared("late") == {"live_only": 1}


def test_a_shadow_that_is_behind_gets_nothing_more_until_it_answers_or_is_replaced():
    trials = open_trials(patience=-1)
    first = trials.offer(posts(1), crowded=False)
    assert trials.offer(posts(1), crowded=False) is None
    first.answer.set_result([])
    assert trials.offer(posts(1), crowded=False)
    trials.taker = SimpleQueue()
    assert trials.offer(posts(1), crowded=False)


def test_a_skip_is_no_flag_and_what_neither_scored_is_not_compared():
    trial = open_trials().offer(posts(4), crowded=False)
    trial.answer.set_result([judgement("skip", score) for score in (None, None, 0.9, 0.9)])
    live = [judgement("skip", 0.9), judgement("skip"), judgement("skip"), DeadLetter("poison", "")]
    trial.meet(live)
    assert compared("skip") == {"live_only": 1, "shadow_only": 1}
