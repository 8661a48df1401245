import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.system import stand_in
from tests.system.commands import stream
from tests.system.workers import REPOSITORY


@pytest.fixture
def score(tmp_path):
    """Starts `misinfo-stream score` on the stand-in, with pipes on all three streams."""
    (tmp_path / "behaviour.json").write_text("{}")

    @contextmanager
    def start(*arguments):
        command = [sys.executable, "-m", "tests.system.stand_in", "score", "--model", tmp_path]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([*command, *arguments], cwd=REPOSITORY, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    return start


def line(**post):
    return json.dumps(post).encode() + b"\n"


def test_verdicts_come_in_input_order_with_their_lines(score, tmp_path):
    path = tmp_path / "posts.jsonl"
    path.write_bytes(b"".join(line(id=n, text="word " * (n % 300)) for n in range(5000)))
    with score(path) as process:
        out, err = process.communicate()
    verdicts = [json.loads(verdict) for verdict in out.splitlines()]
    assert process.returncode == 0
    assert [verdict["id"] for verdict in verdicts] == [str(n) for n in range(5000)]
    assert verdicts[-1]["source"] == {"file": str(path), "line": 5000}
    assert err == b"5,000 records: 4,983 scored, 17 skipped, 0 ignored, 0 unreadable\n"


def test_each_bad_line_is_named_and_the_rest_are_scored(score):
    lines = [line(text="a"), b"{secret\n", line(text=None), line(text=stand_in.SCORES_NAN)]
    with score("-") as process:
        out, err = process.communicate(b"".join([*lines, line(text="b")]))
    assert process.returncode == 3
    assert [json.loads(verdict)["id"] for verdict in out.splitlines()] == ["stdin:1", "stdin:5"]
    named = [note.partition(b":")[0] for note in err.splitlines() if note.startswith(b"line")]
    assert named == [b"line 2", b"line 3", b"line 4"]
    assert b"secret" not in err


def test_a_post_on_standard_input_is_answered_before_the_next_comes(score):
    with score("-") as process:
        for name in ("first", "second"):
            process.stdin.write(line(id=name, text="hello"))
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == name


@pytest.mark.parametrize("ending", ["interrupt", "closed output", "broken engine"])
def test_it_ends_without_a_traceback_while_its_input_is_still_open(score, ending):
    with score("-") as process:
        process.stdin.write(line(text="hello"))
        process.stdin.flush()
        process.stdout.readline()
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            text = stand_in.BREAKS_THE_ENGINE if ending == "broken engine" else "hello"
            process.stdin.write(line(text=text))
            process.stdin.flush()
        assert process.wait(30) == (130 if ending == "interrupt" else 1)
        assert len(process.stderr.readlines()) <= 2


def test_a_missing_file_is_one_line(score):
    with score("nowhere.jsonl") as process:
        _, err = process.communicate()
    assert process.returncode == 2
    assert err.count(b"\n") == 1
    assert b"nowhere.jsonl" in err


@pytest.mark.skipif(sys.platform != "linux", reason="it reads GNU OpenMP's settings")
def test_torchs_threads_sleep_while_they_wait(tiny_model, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    (posts := tmp_path / "posts.jsonl").write_bytes(line(id="1", text="a post"))
    done = stream("score", posts, "--model", tiny_model, OMP_DISPLAY_ENV="verbose")
    # Left to itself, it calls its policy passive too, but spins 300,000 times.
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr)) == {"0"}
