import json
import re

import jsonschema
import pytest

from scripts import dashboard, reference
from tests.deploy.command_line import commands_in, parse
from tests.deploy.files import REPOSITORY
from tests.system.commands import on_stand_in


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Grafana 12 provisions the first
@pytest.mark.parametrize("script", [dashboard, reference], ids=["dashboard", "reference"])
def test_generated_files_are_fresh(script):
    assert script.TARGET.read_text("utf-8") == script.render(), "run `make generate`"


def test_verdicts_fit_the_schema_in_the_reference(tmp_path):
    (schema,) = re.findall(r"```json\n(.*?)```", reference.TARGET.read_text("utf-8"), re.DOTALL)
    validator = jsonschema.Draft202012Validator(json.loads(schema))
    posts = tmp_path / "posts.jsonl"
    posts.write_text('{"text": "[flag]", "user": 7}\n{"text": ""}\n')
    printed = on_stand_in(tmp_path, "score", posts, "--keep-field", "user").stdout
    flagged, skipped = map(json.loads, printed.splitlines())
    from_kafka = {"topic": "posts", "partition": 0, "offset": 1, "timestamp": -1}
    for verdict in (flagged, skipped, flagged | {"source": from_kafka}):
        validator.validate(verdict)
    for fault in ({"source": {"topic": "posts"}}, {"skipped": "why"}, {"scores": {"a": "0.9"}}):
        assert not validator.is_valid(flagged | fault)


@pytest.mark.parametrize("page", ["deploying.md", "operations.md"])
def test_the_pages_commands_parse(page):
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)
    commands = commands_in("".join(blocks))
    assert commands
    for words in commands:
        parse(words)
