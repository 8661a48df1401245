"""A cascade's first stage settles posts by the threshold, so a replay must run it at that one."""

import json
from pathlib import Path

from tests.system.replay_stand_in import command_line

STORED = Path(__file__).parents[1] / "stored" / "format-1"


def test_replay_scores_as_score_does_at_each_threshold(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MISINFO_CACHE", str(tmp_path / "cache"))
    run, found = command_line(tmp_path, monkeypatch, capsys), []
    for threshold in (0.05, 0.95):
        options = STORED / "posts.zst", "--model", STORED / "fused", "--engine=torch"
        options += "--precision=fp32", f"--threshold=fused={threshold}"
        run("replay", *options, "--verdicts", "replayed", "--overwrite")
        replayed, scored = (
            [(v["flagged"], v.get("stages")) for v in map(json.loads, lines.splitlines())]
            for lines in (Path("replayed").read_text(), run("score", *options).out)
        )
        assert replayed == scored
        found.append([stages for _, stages in scored])
    assert found[0] != found[1]
