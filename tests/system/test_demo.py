import csv
import json
import os
import re
import signal
import subprocess

import pytest

from misinfo_model.example import EXAMPLE_FILE
from tests.system.commands import STREAM, assert_nothing_left, stream


def test_the_demo_trains_serves_and_accounts_for_every_post(tiny_backbone, tmp_path):
    # Variables that describe a real cluster must not reach the demo's worker.
    result = stream(
        *("demo", "--backbone", tiny_backbone, "--seconds", 1),
        TMPDIR=tmp_path,
        MISINFO_TOPIC="live-posts",
        MISINFO_SASL="plain",
    )
    assert result.returncode == 0, result.stderr
    commands = re.findall(r"^\$ (\S+ \S+)", result.stdout, re.MULTILINE)
    assert commands == ["misinfo-train finetune", "misinfo-stream broker", "misinfo-stream run"]
    assert re.search(r"Verdicts +([\d,]+) for \1 posts published", result.stdout)
    assert re.search(r"flag  [01]\.\d\d  labelled .*\n +why +\S", result.stdout)
    assert "no measure of accuracy" in result.stdout and "\x1b" not in result.stdout
    # Training scored the same rows by itself. In 16 bits, a score at the threshold may differ.
    accuracy = float(re.search(r"accuracy +([\d.]+)", result.stdout)[1])
    agreed, posts = map(int, re.search(r"Agreement +(\d+) of (\d+)", result.stdout).groups())
    assert 100 * agreed / posts == pytest.approx(accuracy, abs=3)
    assert_nothing_left(tmp_path)


def start_demo(temporary, *options):
    return subprocess.Popen(
        [STREAM, "demo", *map(str, options)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)},
    )


def interrupt(demo, cue, ending):
    """What it printed, once it has been sent that signal at the line that holds the cue."""
    lines = []
    for line in demo.stdout:
        lines.append(line)
        if cue in line and demo.poll() is None:
            demo.send_signal(ending)
            break
    return "".join(lines) + demo.communicate()[0]


def test_a_users_file_is_served_and_ctrl_c_leaves_nothing(tiny_backbone, tmp_path):
    rows = [json.loads(line) for line in EXAMPLE_FILE.read_text().splitlines()[:100]]
    with (tmp_path / "mine.csv").open("w", newline="") as file:
        names = {"fake": "bad", "real": "fine"}
        cells = [(f"\x1b[2J[/bold] {row['text']}", names[row["label"]]) for row in rows]
        csv.writer(file).writerows([("said", "call"), *cells])
    with start_demo(
        tmp_path,
        *("--data", tmp_path / "mine.csv", "--positive", "bad", "--backbone", tiny_backbone),
        *("--text-column", "said", "--label-column", "call", "--seconds", 4),
    ) as demo:
        output = interrupt(demo, "4. Publish", signal.SIGINT)
    assert demo.returncode == 130, output
    assert "[/bold]" in output and "\x1b" not in output
    assert "--allow-example" not in output and "Traceback" not in output
    assert_nothing_left(tmp_path)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_demo_ended_during_training_leaves_nothing(tiny_backbone, tmp_path, ending):
    with start_demo(tmp_path, "--backbone", tiny_backbone) as demo:
        output = interrupt(demo, "Training on the bundled example", ending)
    assert demo.returncode in (128 + ending, -ending)
    assert "Wrote" not in output
    assert_nothing_left(tmp_path)


def test_a_file_that_training_refuses_ends_the_demo_with_its_one_line(tmp_path):
    (tmp_path / "one.csv").write_text("text,label\n" + "".join(f"post {n},x\n" for n in range(9)))
    result = stream("demo", "--data", tmp_path / "one.csv", TMPDIR=tmp_path)
    assert result.returncode == 2
    assert re.fullmatch(r"error: .*add rows of a second label.*\n", result.stderr)
    assert_nothing_left(tmp_path)
