import functools
import re
import shutil

import kubernetes_validate
import pytest
import yaml

from tests.deploy.command_line import seconds_to_stop, worker_options
from tests.deploy.files import DEPLOY, output, program

OLDEST, NEWEST = "1.29", "1.37"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """The objects by kind, once kustomization.yaml is edited as its comments say."""
    kustomize = program("kustomize build", "kubectl kustomize")

    @functools.cache
    def built(resource, everything=False):
        folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path_factory.mktemp("k") / "copy")
        text = (folder / "kustomization.yaml").read_text().replace("[base]", f"[{resource}]")
        if everything:
            text = text.replace("components: []", "components: [keda, monitoring]")
            text = text.replace("# - MISINFO_", "- MISINFO_")
        (folder / "kustomization.yaml").write_text(text)
        return {each["kind"]: each for each in yaml.safe_load_all(output(*kustomize, folder))}

    return built


@pytest.fixture(params=[("base", False), ("gpu", True)], ids=["cpu", "gpu with everything"])
def objects(request, build):
    return build(*request.param)


def pod(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]


def worker(objects):
    (container,) = pod(objects)["containers"]
    name = objects["ConfigMap"]["metadata"]["name"]
    assert container["envFrom"] == [{"configMapRef": {"name": name}}]
    return container, worker_options(container["args"], objects["ConfigMap"]["data"])


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_the_objects_fit_the_schemas_of_kubernetes(objects, version):
    for kind in objects.keys() - {"ScaledObject", "TriggerAuthentication", "PodMonitor"}:
        assert kubernetes_validate.validate(objects[kind], version, strict=True) == version


def test_a_misspelt_field_does_not_fit(build):
    deployment = build("base", False)["Deployment"]
    misspelt = yaml.safe_load(yaml.safe_dump(deployment).replace("startupProbe", "startProbe"))
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, NEWEST, strict=True)


def test_probes_reach_the_worker_and_it_has_time_to_start_and_finish(objects):
    container, options = worker(objects)
    assert container["ports"] == [{"name": "metrics", "containerPort": options["metrics_port"]}]
    assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "metrics"}
    assert pod(objects)["terminationGracePeriodSeconds"] > seconds_to_stop(options)
    startup = container["startupProbe"]
    deadline = objects["Deployment"]["spec"]["progressDeadlineSeconds"]
    assert deadline > startup["periodSeconds"] * startup["failureThreshold"]


def test_secrets_are_read_from_where_they_are_mounted(build):
    container, options = worker(build("gpu", True))
    (mount,) = (
        each["mountPath"] for each in container["volumeMounts"] if each["name"] == "secrets"
    )
    assert {str(options[name].parent) for name in ("sasl_password_file", "tls_ca")} == {mount}


def test_a_gpu_rollout_needs_no_spare_gpu(build):
    objects = build("gpu", True)
    assert worker(objects)[0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert objects["Deployment"]["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_keda_watches_the_group_that_the_worker_joins(build):
    objects = build("gpu", True)
    scaled, options = objects["ScaledObject"]["spec"], worker(objects)[1]
    assert scaled["scaleTargetRef"]["name"] == objects["Deployment"]["metadata"]["name"]
    assert "replicas" not in objects["Deployment"]["spec"]
    (trigger,) = scaled["triggers"]
    read = [
        objects["ConfigMap"]["data"][trigger["metadata"][f"{name}FromEnv"]]
        for name in ("bootstrapServers", "topic", "consumerGroup")
    ]
    assert read == [options["brokers"], options["topic"], options["group"]]
    assert all(isinstance(value, str) for value in trigger["metadata"].values())


def test_the_pod_monitor_finds_the_pods_under_a_job_that_the_alerts_match(build):
    objects = build("gpu", True)
    monitor, template = objects["PodMonitor"], objects["Deployment"]["spec"]["template"]
    assert monitor["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]
    assert (
        monitor["spec"]["podMetricsEndpoints"][0]["port"] == worker(objects)[0]["ports"][0]["name"]
    )
    (job,) = set(re.findall(r'job=~"(.*?)"', (DEPLOY / "prometheus/alerts.yml").read_text()))
    assert re.fullmatch(job, f"namespace/{monitor['metadata']['name']}")
