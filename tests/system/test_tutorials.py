"""The commands and programs in the README and the tutorials, run as they are printed."""

import csv
import json
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import misinfo_stream.cli
import misinfo_train.cli
from misinfo_stream.brokers.workspace import Workspace
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.publish import publish
from misinfo_stream.kafka.topics import ensure_topics
from tests.backbones import EXAMPLE
from tests.deploy.command_line import commands_in
from tests.system.commands import STREAM
from tests.system.workers import REPOSITORY, wait_for

PAGES = ["README.md", *(f"docs/{p}.md" for p in ("training", "models", "replay", "thresholds"))]
PROGRAMS = {"misinfo-train": misinfo_train.cli.main, "misinfo-stream": misinfo_stream.cli.main}
POSTS = [json.dumps({"id": row["id"], "text": row["text"]}).encode() for row in EXAMPLE]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def write_csv(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def label_the_audit():
    truth = {row["id"]: row["label"] for row in EXAMPLE}
    with Path("audit.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = [
            row | {"label": truth[row["id"].removeprefix("id:")]} for row in csv.DictReader(file)
        ]
    write_csv("audit.csv", rows)


def start_worker(arguments, stack):
    workspace = stack.enter_context(Workspace("tutorial"))
    log = workspace.folder / "log"
    with log.open("wb") as file:
        worker = workspace.spawn([STREAM, *arguments, "--metrics-port=0"], stderr=file)
    wait_for(lambda: '"ready"' in log.read_text() or worker.poll() is not None, "the worker")
    assert worker.poll() is None, log.read_text()


@pytest.fixture(scope="module")
def brokers(apache):
    ensure_topics(Connection(apache.address), ["posts", "trial"])
    publish(Connection(apache.address), "posts", [(None, post) for post in POSTS])
    return apache.address


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_run(page, brokers, tiny_backbone, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MISINFO_BACKBONE", str(tiny_backbone))
    for name, rows in (("labels.csv", EXAMPLE[:250]), ("more-labels.csv", EXAMPLE[250:])):
        write_csv(name, [{"text": row["text"], "label": row["label"]} for row in rows])
    for name in ("posts.jsonl", "week.jsonl"):
        Path(name).write_bytes(b"\n".join(POSTS))
    script = "".join(blocks(page, "sh"))
    if "misinfo-train fewshot" not in script:
        for name in ("misinformation", "v1"):
            shutil.copytree(tiny_model, f"models/{name}")

    commands = commands_in(re.sub(r"\b(localhost|kafka):9092", brokers, script))
    assert commands
    with ExitStack() as stack:
        for program, *arguments in commands:
            if arguments[0] == "run":
                start_worker(arguments, stack)
                continue
            monkeypatch.setattr(sys, "argv", [program, *arguments])
            with pytest.raises(SystemExit) as stop:
                PROGRAMS[program]()
            assert stop.value.code == 0, arguments
            if "--audit-sample" in arguments:
                label_the_audit()
    for program in blocks(page, "python"):
        exec(program, {})


def test_the_readmes_make_targets_exist():
    targets = re.findall(r"^make (\w+)", "".join(blocks("README.md", "sh")), re.MULTILINE)
    assert targets == ["demo", "test"]
    planned = subprocess.check_output(["make", "--dry-run", *targets], cwd=REPOSITORY, text=True)
    assert "misinfo-stream demo" in planned
    assert "pytest" in planned


def test_every_link_in_the_manual_leads_somewhere():
    for page in [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {name}#{anchor}"


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    shipped = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [
        path for path in REPOSITORY.glob("*/misinfo_*/**/*.*") if "__pycache__" not in path.parts
    ]
    expected = {"/".join(path.relative_to(REPOSITORY).parts[1:]) for path in files}
    assert {"misinfo_model/py.typed", "misinfo_stream/brokers/pom.xml"} <= expected <= shipped
    assert any(name.endswith("CREDITS.md") for name in shipped)
