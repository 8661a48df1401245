import re

from tests.deploy.files import DEPLOY, REPOSITORY, STORIES, output, program, rules

ALERTS = [rule for rule in rules() if "alert" in rule]


def test_prometheus_accepts_its_configuration_and_the_rules():
    output(*program("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")


def test_alerts_fire_when_they_should_and_only_then():
    output(*program("promtool"), "test", "rules", STORIES)


def test_every_alert_fires_in_some_story():
    fired = re.findall(r'alertname="(\w+)"', STORIES.read_text())
    assert set(fired) == {rule["alert"] for rule in ALERTS}


def test_every_alert_has_a_runbook_entry_that_gives_its_severity():
    runbook = (REPOSITORY / "docs/operations.md").read_text()
    entries = re.findall(r"^### (Misinfo\w+)\n\n\*\*(\w+)", runbook, re.MULTILINE)
    assert entries == [(rule["alert"], rule["labels"]["severity"].title()) for rule in ALERTS]
    for rule in ALERTS:
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{rule['alert'].lower()}"
