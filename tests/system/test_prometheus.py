"""Real Prometheus scrapes a real worker, and is asked every query of the dashboard and alerts."""

import json
import math
import re
import time
import urllib.parse
import urllib.request
from string import Template

import pytest

from misinfo_model.example import EXAMPLE_FILE
from misinfo_stream.brokers.workspace import Workspace
from scripts import reference
from tests.deploy.files import ALERTS, DEPLOY, STORIES, dashboard, output, program, rules
from tests.system.audit import Audit, post, producer
from tests.system.replay_stand_in import model_folder
from tests.system.stand_in import FLAG, HANGS
from tests.system.workers import Worker, wait_for

VARIABLES = {"job": "misinfo", "task": "misinformation", "__rate_interval": "1m"}
GPU_ONLY = "misinfo_gpu_memory_bytes"
OPTIONAL = re.compile("misinfo_(cascade|shadow)_")
# A name that is no function's, with its matchers.
SELECTOR = re.compile(r"(?<![\w.])[a-zA-Z_][\w:]*+(?!\s*\()(?:\{.*?\})?")
KEYWORDS = {"and", "or", "unless", "offset", "group_left", "__rate_interval"}
GROUPING = re.compile(r"\b(?:by|on|ignoring) \((.*?)\)")

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Prometheus:
    """The shipped configuration, but quicker, and with "the day before" moved up to now."""

    def __init__(self, workspace, worker_port):
        folder = workspace.folder
        config = (DEPLOY / "prometheus/prometheus.yml").read_text()
        config = config.replace("worker:9464", f"127.0.0.1:{worker_port}")
        (folder / "prometheus.yml").write_text(re.sub(r"interval: \w+", "interval: 500ms", config))
        (folder / "alerts.yml").write_text(ALERTS.read_text().replace(" offset 30m", ""))
        log = folder / "log"
        with log.open("w") as written:
            command = [*program("prometheus"), "--config.file=prometheus.yml"]
            command += ["--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
            workspace.spawn(command, cwd=folder, stderr=written)
        wait_for(lambda: "ready to receive" in log.read_text(), "Prometheus")
        self._address = re.search(r"address=(127.0.0.1:[1-9]\d*)", log.read_text())[1]

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with _direct.open(url, timeout=10) as response:
            return json.load(response)["data"]

    def query(self, expression):
        return self.get("query", query=Template(expression).safe_substitute(VARIABLES))["result"]

    def value(self, expression):
        return sum(float(series["value"][1]) for series in self.query(expression))

    def wait_records(self, count):
        wait_for(lambda: self.value("misinfo_records_total") == count, f"{count} records")


def traffic():
    """The example's posts, and one each that is blank, long, unreadable and a tombstone."""
    posts = [(None, line) for line in EXAMPLE_FILE.read_bytes().splitlines()]
    odd = [(None, b'{"text": ""}'), post("long", "and so on " * 2000), (None, b"{"), (b"k", None)]
    return [*posts, *odd]


@pytest.fixture(scope="module")
def live(request, embedded):
    program("prometheus")
    with (
        Audit(embedded.address, "watched") as audit,
        Worker(embedded.address, "watched", model=request.getfixturevalue("tiny_model")) as worker,
        Workspace("prometheus") as workspace,
    ):
        prometheus = Prometheus(workspace, worker.wait_event("listening")["port"])
        # The rates need a scrape before each round, and the comparisons over 2,000 posts.
        wait_for(lambda: prometheus.value("misinfo_ready"), "a scrape of the ready worker", 120)
        audit.publish(traffic())
        prometheus.wait_records(len(traffic()))
        audit.publish(traffic() * 5)
        prometheus.wait_records(len(traffic()) * 6)
        wait_for(lambda: prometheus.query("job_task:misinfo_score:distance"), "the rules")
        yield worker, prometheus


@pytest.fixture(scope="module")
def optional(embedded, tmp_path_factory):
    """The same for a stand-in with a cascade and a shadow."""
    program("prometheus")
    shadow = model_folder(tmp_path_factory.mktemp("shadow"), in_every_post=FLAG)
    options = ("--shadow", shadow, "--shadow-share", 1)
    with (
        Audit(embedded.address, "optional") as audit,
        Worker(embedded.address, "optional", *options, cascaded=True) as worker,
        Workspace("prometheus") as workspace,
    ):
        prometheus = Prometheus(workspace, worker.wait_event("listening")["port"])
        wait_for(lambda: prometheus.value("misinfo_shadow_up"), "a scrape of the shadow")
        for records in (4, 8):
            audit.publish([post("a"), post("b"), post("c"), post("d", FLAG)])
            prometheus.wait_records(records)
        yield prometheus


@pytest.fixture
def prometheus_for(live, optional):
    return lambda expression: optional if OPTIONAL.search(expression) else live[1]


def targets():
    return [target for panel in dashboard()["panels"] for target in panel.get("targets", [])]


def test_the_metrics_follow_the_conventions_and_are_all_in_the_reference(live):
    exposed = live[0].get("/metrics")[1]
    output(*program("promtool"), "check", "metrics", input=exposed)
    names = set(re.findall(r"^# TYPE (misinfo_\w+)", exposed, re.MULTILINE))
    assert names == {row[0].strip("`") for row in reference.metric_rows()}


def test_every_query_parses_and_names_only_series_and_labels_that_exist(prometheus_for):
    for expression in (each["expr"] for each in (*rules(), *targets())):
        prometheus = prometheus_for(expression)
        prometheus.query(expression)
        labels = set()
        for selector in set(SELECTOR.findall(GROUPING.sub("", expression))) - KEYWORDS:
            found = prometheus.query(selector)
            assert bool(found) != (GPU_ONLY in selector), selector
            labels |= {label for series in found for label in series["metric"]}
        assert set(re.findall(r"\w+", " ".join(GROUPING.findall(expression)))) <= labels, expression


def test_the_stories_of_the_alert_tests_use_real_series(prometheus_for):
    for name, matchers in re.findall(r"series: '(\w+)\{(.*?)\}", STORIES.read_text()):
        ours = re.sub(r'(job|instance|task)=".*?"', r'\1!=""', matchers)
        assert prometheus_for(name).query(f"{name}{{{ours}}}"), (name, matchers)


def test_every_panel_but_the_gpus_has_numbers_and_a_legend(prometheus_for):
    for target in targets():
        if GPU_ONLY not in target["expr"]:
            found = prometheus_for(target["expr"]).query(target["expr"])
            assert any(math.isfinite(float(series["value"][1])) for series in found), target["expr"]
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(found[0]["metric"])


def test_the_dashboards_variables_have_values(live):
    for variable in dashboard()["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert {s["metric"][label] for s in live[1].query(selector)} == {
            VARIABLES[variable["name"]]
        }


def test_a_healthy_worker_raises_no_alert(live):
    groups = live[1].get("rules")["groups"]
    assert [rule["health"] for group in groups for rule in group["rules"]] == ["ok"] * len(rules())
    assert live[1].get("alerts")["alerts"] == []


def test_the_models_metrics_count_what_was_published(live):
    value, posts = live[1].value, len(traffic()) - 2
    assert value("misinfo_verdicts_total") == 6 * posts
    assert value('misinfo_skipped_verdicts_total{reason="empty"}') == 6
    assert value("misinfo_truncated_verdicts_total") == 6
    assert value("misinfo_score_count") + value("misinfo_skipped_verdicts_total") == 6 * posts
    assert value("misinfo_repeated_posts_total") >= 0.9 * 5 * posts
    assert value("misinfo_threshold") == 0.5
    flags = value("misinfo_flags_total")
    assert 0 < flags == value("misinfo_score_count") - value('misinfo_score_bucket{le="0.5"}')
    assert value("misinfo_oldest_unjudged_age_seconds") == 0


def test_a_cascades_metrics_count_its_stages_and_audits(optional):
    stages = [f'misinfo_cascade_posts_total{{stage="{stage}"}}' for stage in ("first", "model")]
    assert list(map(optional.value, stages)) == [6, 2]
    assert optional.value('misinfo_cascade_audits_total{result="lost"}') == 6
    assert optional.value("misinfo_cascade_audits_total") == 6


def test_a_stuck_worker_on_a_gpu_shows_its_memory_and_a_post_that_grows_old(embedded, topic):
    age = "misinfo_oldest_unjudged_age_seconds"
    with Audit(embedded.address, topic), Worker(embedded.address, topic, gpu_bytes=7) as worker:
        client, (key, value) = producer(embedded.address), post("stuck", HANGS)
        client.produce(topic, value, key, timestamp=int(time.time() - 3600) * 1000)
        client.flush(30)
        first = worker.wait_for(lambda: worker.metric(age), "an age")
        assert 3600 < first < worker.metric(age) < 3720
        assert worker.metric(GPU_ONLY, device="cuda") == 7
