"""The worker with its timing changed, for what a test could not bring about or wait for."""

import os

from tests.system import stand_in


def planted(change):
    """As options of `Worker`."""
    return {"module": "tests.system.planted", "env": {"CHANGE": change}}


def main(change):
    from aiokafka.errors import UnknownError

    from misinfo_stream.worker import consumer, membership, models

    async def never(*_): ...

    async def fail_once(*_):
        del consumer.Consumer.commit
        raise UnknownError

    match change:
        case "loads have a second":
            models.LOAD_TIMEOUT = 1
        case "commits only at the end":
            membership.Membership._keep_committing = never
        case "only commit fails once":
            membership.Membership._keep_committing = never
            consumer.Consumer.commit = fail_once
        case _:
            raise ValueError(change)
    stand_in.main()


if __name__ == "__main__":
    main(os.environ["CHANGE"])
