"""Failures that a user can act on. Each message is one line: the cause, then what to do."""


class MisinfoError(Exception):
    """The job could not be done."""

    exit_status = 1


class InputError(MisinfoError):
    """An option, a file or a model folder is not what the job needs."""

    exit_status = 2
