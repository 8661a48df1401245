"""The deployment files as data, and the programs that read them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).parents[2]
DEPLOY = REPOSITORY / "deploy"
ALERTS = DEPLOY / "prometheus/alerts.yml"
STORIES = Path(__file__).with_name("alerts.yml")


def program(*choices):
    """The first of these commands whose `--help` works. Without one, skips; under CI, fails."""
    for command in map(str.split, choices):
        if shutil.which(command[0]):
            shown = subprocess.run([*command, "--help"], capture_output=True, text=True)
            # `docker` answers the help of a plugin that it lacks with its own.
            if shown.returncode == 0 and re.search(
                rf"(?i)usage:\s+.*{command[-1].split('-')[-1]}", shown.stdout + shown.stderr
            ):
                return command
    reason = f"needs {' or '.join(choices)} on the PATH"
    if os.environ.get("CI") == "true":
        pytest.fail(f"This test must run under CI=true, and {reason}.", pytrace=False)
    pytest.skip(reason)


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rules():
    groups = yaml.safe_load(ALERTS.read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


def dashboard():
    return json.loads((DEPLOY / "grafana/dashboard.json").read_text())


def image_variables():
    """What the Dockerfile's ENV lines set."""
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
    pairs = " ".join(re.findall(r"^ENV (.*)", text, re.MULTILINE)).split()
    return dict(pair.split("=") for pair in pairs)
