"""Logs: readable on a terminal, JSON otherwise, and never a post's text."""

import logging
import sys
import time
from datetime import UTC, datetime

import msgspec

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message"}
# Said in place of the broker's own words, which may quote the secret.
_SIGN_IN_REFUSED = "the broker refused our token or password; renew it"


def _refuses_sign_in(error: object) -> bool:
    # Kafka's ILLEGAL_SASL_STATE and SASL_AUTHENTICATION_FAILED.
    return not isinstance(error, OSError) and getattr(error, "errno", None) in (34, 58)


def first_line(error: BaseException) -> str:
    """An error's type and message, for one that cannot have seen a post."""
    if _refuses_sign_in(error):
        return _SIGN_IN_REFUSED
    name, message = type(error).__name__, str(error).strip().partition("\n")[0][:300]
    return message if name in message else f"{name}: {message}".removesuffix(": ")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        return msgspec.json.encode(line, enc_hook=str).decode()


class _Readable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        clock = time.strftime("%H:%M:%S", time.localtime(record.created))
        message = "".join(c if c.isprintable() else " " for c in record.getMessage())
        return f"{clock} {record.levelname.lower():7} {message}"


class _LastComplaint(logging.Handler):
    """aiokafka complains ten times a second in an outage. The latest explains a wait.

    A refused sign-in explains it better than the lost connections that follow from it.
    """

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._record: logging.LogRecord | None = None
        self._refused_at = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        self._record = record
        if any(map(_refuses_sign_in, record.args or ())):
            self._refused_at = record.created

    def refusal_within(self, seconds: float) -> str:
        return _SIGN_IN_REFUSED if time.time() - self._refused_at <= seconds else ""

    def within(self, seconds: float) -> str:
        record = self._record
        if record is None or time.time() - record.created > seconds:
            return ""
        return self.refusal_within(seconds) or record.getMessage()[:300]


client_complaint = _LastComplaint()


def start_logging() -> None:
    """Only our own loggers are heard: Faust's and asyncio's print events, which hold posts."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Readable() if sys.stderr.isatty() else _Json())
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    logging.captureWarnings(True)
    logging.getLogger("aiokafka").addHandler(client_complaint)
    for package in ("misinfo_model", "misinfo_stream"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
