"""A record's bytes in, its JSON value out, within the limits."""

import json
import re
from itertools import accumulate
from typing import Any

import msgspec

from misinfo_model.records.limits import MAX_CONTAINERS, MAX_DEPTH, MAX_RECORD_BYTES
from misinfo_model.records.unreadable import Fault, UnreadableRecord

SURROGATE = re.compile("[\ud800-\udfff]")

_decode = msgspec.json.Decoder().decode
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
# Valid JSON spends two bytes on each level.
_TOO_SHORT_TO_NEST = 2 * MAX_DEPTH


def too_large() -> UnreadableRecord:
    return UnreadableRecord(Fault.TOO_LARGE, f"the record is over {MAX_RECORD_BYTES >> 20} MiB")


def too_deep() -> UnreadableRecord:
    return UnreadableRecord(Fault.TOO_DEEP, f"the record nests over {MAX_DEPTH} deep")


def not_utf8() -> UnreadableRecord:
    return UnreadableRecord(Fault.NOT_UTF8, "not valid UTF-8: write it again as UTF-8")


def parse(value: bytes) -> Any:
    """Every string in the result encodes as UTF-8. Raises only UnreadableRecord."""
    if len(value) > _TOO_SHORT_TO_NEST:
        if len(value) > MAX_RECORD_BYTES:
            raise too_large()
        if value.count(b"{") + value.count(b"[") > MAX_DEPTH:
            _check_structure(value)
    try:
        return _decode(value)
    except ValueError:
        pass
    # Outside the handler, so that no exception that holds the record is chained to a refusal.
    if value.startswith(b"\0"):
        reason = "not JSON, but perhaps Confluent's wire format: give --schema-registry"
        raise UnreadableRecord(Fault.NOT_JSON, reason)
    return _parse_leniently(value)


def _check_structure(value: bytes) -> None:
    marks = value.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    if MAX_DEPTH + 1 in accumulate(map(_STEP.__getitem__, brackets[: 2 * MAX_CONTAINERS])):
        raise too_deep()
    if len(brackets) > 2 * MAX_CONTAINERS:
        reason = f"the record has over {MAX_CONTAINERS:,} lists and objects"
        raise UnreadableRecord(Fault.TOO_LARGE, reason)


def _parse_leniently(value: bytes) -> Any:
    """What real producers write and msgspec refuses: half an emoji, NaN, a byte-order mark."""
    try:
        document = json.loads(value.decode("utf-8-sig"), parse_constant=lambda _: None)
        return json.loads(SURROGATE.sub("\ufffd", json.dumps(document, ensure_ascii=False)))
    except UnicodeDecodeError:
        refusal = not_utf8()
    except json.JSONDecodeError as error:
        cause = "it is cut off" if _is_cut_off(error) else f"see character {error.pos + 1}"
        refusal = UnreadableRecord(Fault.NOT_JSON, f"not valid JSON: {cause}")
    except ValueError:
        refusal = UnreadableRecord(Fault.TOO_LARGE, "a number has thousands of digits")
    raise refusal


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or not error.doc[error.pos :].strip()
