import json
import re
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.deploy.command_line import commands_in, parse, seconds_to_stop, worker_options
from tests.deploy.files import DEPLOY, REPOSITORY, image_variables, output, program


@pytest.fixture(scope="module")
def services():
    compose = program("docker compose", "docker-compose")
    config = output(*compose, "-f", DEPLOY / "compose.yaml", "config", "--format", "json")
    return json.loads(config)["services"]


@pytest.fixture(scope="module")
def worker(services):
    return worker_options(["run"], services["worker"]["environment"])


def test_ports_are_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_mounted_files_and_built_targets_exist(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert {Path(v["source"]).exists() for v in volumes if v["type"] == "bind"} == {True}
    build = services["worker"]["build"]
    assert f" AS {build['target']}\n" in Path(build["context"], build["dockerfile"]).read_text()


def test_the_worker_serves_the_bundle_that_the_model_service_writes(services, worker):
    trained, exported = map(parse, commands_in(services["model"]["command"][0]))
    assert (exported["model"], exported["bundle"]) == (trained["out"], True)
    assert list(worker["models"]) == [exported["out"]]
    assert worker["allow_example"]


def test_the_services_find_each_other(services, worker):
    assert (
        f"://{worker['brokers']}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    )
    publishing = f"--bootstrap-server {worker['brokers']} --topic {worker['topic']}\n"
    assert publishing in services["posts"]["command"][0]
    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"worker:{worker['metrics_port']}"]}]
    assert worker["metrics_host"] == "0.0.0.0"


def test_the_worker_has_time_to_finish(services, worker):
    assert int(services["worker"]["stop_grace_period"].removesuffix("s")) > seconds_to_stop(worker)


def test_every_cache_of_the_image_is_on_the_one_writable_volume(services):
    (writable,) = (v["target"] for v in services["worker"]["volumes"] if not v.get("read_only"))
    folders = [value for value in image_variables().values() if value.startswith("/")]
    assert {Path(folder).is_relative_to(writable) for folder in folders} == {True}


def test_the_build_context_holds_what_the_wheel_is_made_from():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    needed = {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        *project["project"]["license-files"],
        project["project"]["readme"],
        "pyproject.toml",
        "constraints.txt",
    }
    admitted = re.findall(r"^!(.*)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE)
    assert {name for name in needed if not any(map(Path(name).match, admitted))} == set()
