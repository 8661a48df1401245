"""Reading a command and its variables with the real parser, without running it."""

import os
import re
import shlex
from unittest.mock import patch

import typer

from misinfo_stream.worker.process import FAREWELL
from scripts.reference import PROGRAMS
from tests.deploy.files import image_variables

_OTHER_VARIABLES = {"MISINFO_CACHE"}


def parse(words, variables=None):
    """The command's parameters. Fails on an unknown option, a bad value or an unread variable."""
    program, name, *arguments = words
    command = typer.main.get_command(PROGRAMS[program]).commands[name]
    variables = variables or {}
    ours = {name for name in variables if name.startswith("MISINFO_")}
    assert ours - {option.envvar for option in command.params} - _OTHER_VARIABLES == set()
    with patch.dict(os.environ, variables, clear=True):
        return command.make_context(name, arguments).params


def worker_options(arguments, variables):
    """Those of a container of the image."""
    return parse(["misinfo-stream", *arguments], image_variables() | variables)


def seconds_to_stop(options):
    return options["shutdown_timeout"] + FAREWELL


def commands_in(script):
    lines = re.findall(r"^ *(misinfo-\w+ .*)", script.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]
