"""Writes docs/reference.md from the commands, the verdict, the metrics and the manifest."""

import json
from pathlib import Path
from typing import Any, get_args

import msgspec
import typer

from misinfo_model.folder.manifest import Manifest
from misinfo_stream import cli as stream
from misinfo_stream import metrics
from misinfo_stream.pipeline.record import Source, Verdict
from misinfo_train import cli as train

TARGET = Path(__file__).parents[1] / "docs/reference.md"
PROGRAMS = {"misinfo-stream": stream.app, "misinfo-train": train.app}

# A field that is missing from these stops the script.
VERDICT = {
    "id": "The post's id, else its record's key, else its position. Also the Kafka key.",
    "flagged": "Whether any task flags the post.",
    "flags": "The tasks whose score is at or above their threshold.",
    "scores": "By task, the probability of its positive labels. Empty if the post is skipped.",
    "labels": "By task. Of two labels it follows the threshold; of more it is the likeliest.",
    "models": "By task, the model's id.",
    "language": "ISO 639-1, or `und`.",
    "truncated": "Whether some of the text went unread.",
    "source": "Where the record was. A timestamp is in milliseconds, or -1 if it had none.",
    "skipped": "Why no task scored the post. Present only then.",
    "fingerprint": "Equal for texts that differ only in case, links, mentions or character tricks.",
    "stages": "For each task with a [cascade](cascade.md), which stage decided.",
    "reasons": "For each task that flags the post, [what raised its score](reasons.md).",
    "shadow": "Only with `--shadow`, on the posts that it scored in time: the candidates' `scores` "
    "and `models`, by task.",
    "kept": "The fields named by `--keep-field`. Present only with that option.",
}
MANIFEST = {
    "format": "The folder's format.",
    "task": "The model's name in verdicts and metrics.",
    "labels": "In the order of the network's outputs.",
    "positive": "The labels whose probabilities add up to the score.",
    "threshold": "The score at which it flags.",
    "threshold_reason": "How that was set.",
    "flag_rate": "The share of its stream that the threshold was set to flag, if it was set so. "
    "`--like` keeps it.",
    "prevalence": "The share of positives that the scores assume.",
    "prevalence_is_the_streams": "Whether that was stated, or measured by `calibrate`.",
    "recipe": "How it was fitted.",
    "seed": "The seed of the fit.",
    "rows": "Training rows, by label.",
    "is_example": "Whether it was trained on the bundled example.",
    "languages": "A post that is clearly and wholly outside these is skipped.",
    "backbone": "A Hugging Face model at one commit or, with no revision, a local folder.",
    "design": "What the task adds to its backbone. Layers are numbered from 1.",
    "features": "The selected features.",
    "citable": "Those that go with the positive labels beyond chance. Only they become reasons.",
    "golden": "What the fp32 network gave some built-in texts. Checked before it serves.",
    "fidelity": "The 8-bit precisions that have passed `export`'s gate, and on what.",
    "files": "The SHA-256 of the folder's other files.",
}


def table(header, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    lines = [f"| {line} |" for line in lines]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def code(text):
    return f"`{text}`" if text else ""


def option_row(option, context):
    if option.param_type_name == "argument":
        usage = option.name.upper()
    else:
        usage = option.get_help_record(context)[0]
    if option.required:
        default = "required"
    elif isinstance(option.show_default, str):
        default = option.show_default
    else:
        unset = option.default is False or option.default in (None, [], ())
        default = "" if unset else code(f"{option.default}")
    return code(usage), code(option.envvar), default, option.help or ""


def commands(program):
    """A group of options that an earlier command has too is given once."""
    given = {}
    for name, command in typer.main.get_command(PROGRAMS[program]).commands.items():
        yield f"### {program} {name}"
        yield " ".join(command.help.split())
        groups = {}
        for option in command.params:
            row = option_row(option, typer.Context(command))
            groups.setdefault(option.rich_help_panel, []).append(row)
        own, shared = [], {}
        for panel, rows in groups.items():
            first = given.setdefault(tuple(rows), name) if panel else name
            if first == name:
                own += rows
            else:
                shared.setdefault(first, []).extend(row[0].strip("`").split()[0] for row in rows)
        if own:
            yield table(("option", "variable", "default", "meaning"), own)
        for first, names in shared.items():
            yield f"As in [`{first}`](#{program}-{first}): {', '.join(map(code, names))}."


def verdict_schema():
    # msgspec describes no union of untagged structs, so the sources are described one by one.
    fields = [
        (field.name, Any if field.type is Source else field.type)
        + (() if field.required else (field.default,))
        for field in msgspec.structs.fields(Verdict)
    ]
    _, schemas = msgspec.json.schema_components(
        [msgspec.defstruct("Verdict", fields), *get_args(Source)]
    )
    verdict = schemas.pop("Verdict")
    sources = [{"$ref": f"#/$defs/{source.__name__}"} for source in get_args(Source)]
    verdict["properties"]["source"] = {"oneOf": sources}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **verdict, "$defs": schemas}


def folded(value, indent=""):
    """JSON in which an object takes one line if it fits."""
    line = json.dumps(value)
    if not isinstance(value, dict) or len(indent + line) < 90:
        return line
    inner = indent + "  "
    members = (f"{inner}{json.dumps(key)}: {folded(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def kind(info):
    match info:
        case msgspec.inspect.StructType():
            return "{" + ", ".join(f"{f.name}: {kind(f.type)}" for f in info.fields) + "}"
        case msgspec.inspect.CollectionType():
            return f"[{kind(info.item_type)}]"
        case msgspec.inspect.DictType():
            return f"{{name: {kind(info.value_type)}}}"
        case msgspec.inspect.UnionType():
            return " or ".join(map(kind, info.types))
        case msgspec.inspect.LiteralType():
            return " or ".join(map(json.dumps, info.values))
    return type(info).__name__.removesuffix("Type").lower().replace("none", "null")


def metric_rows():
    for metric in vars(metrics).values():
        if hasattr(metric, "_labelnames"):
            (family,) = metric.collect()
            name = family.name + "_total" * (family.type == "counter")
            labels = ", ".join(map(code, metric._labelnames))
            yield code(name), family.type, labels, family.documentation


def sections():
    yield "# Reference"
    yield "`make generate` writes this page from the code."
    yield " · ".join(
        f"[{title}](#{title.lower()})" for title in (*PROGRAMS, "Verdict", "Metrics", "Manifest")
    )
    yield (
        "Both programs take `--help`, `--version` and `--install-completion`. They exit with 0 "
        "when done, 1 on a failure, 2 on bad usage or input, and 3 when done but for records that "
        "could not be read. An option wins over its variable."
    )
    for program in PROGRAMS:
        yield f"## {program}"
        yield from commands(program)
    yield "## Verdict"
    fields = Verdict.__struct_fields__
    yield table(("field", "meaning"), [(code(name), VERDICT[name]) for name in fields])
    yield f"Its JSON Schema:\n\n```json\n{folded(verdict_schema())}\n```"
    yield "## Metrics"
    yield table(("metric", "type", "labels", "meaning"), metric_rows())
    yield "On Linux, the client library's `process_*` metrics come with these."
    yield "## Manifest"
    yield "The fields of `manifest.json` in a [model folder](models.md#the-model-folder)."
    fields = msgspec.inspect.type_info(Manifest).fields
    rows = [(code(field.name), code(kind(field.type)), MANIFEST[field.name]) for field in fields]
    yield table(("field", "type", "meaning"), rows)


def render():
    return "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    TARGET.write_text(render(), "utf-8")
