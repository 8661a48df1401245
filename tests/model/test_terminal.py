"""What a command shows of its progress."""

import time

from misinfo_model import terminal
from tests.system.workers import wait_for


def test_a_log_gets_the_running_bars_while_the_job_lasts_and_none_after(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_LOG_EVERY", 0.01)
    logged = []

    def has_logged():
        logged.extend(capsys.readouterr().err.splitlines())
        return logged

    bars = terminal.progress_bars()
    bars.advance(bars.add_task("reading", total=1))
    bars.add_task("tuning [bold]", total=4, completed=1)
    with bars:
        wait_for(has_logged, "a line of progress", 30)
    assert all("tuning [bold]" in line and "25%" in line for line in logged)

    capsys.readouterr()
    time.sleep(0.1)
    assert capsys.readouterr().err == ""
