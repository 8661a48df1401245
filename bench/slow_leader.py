"""`misinfo-stream`, for several workers on the embedded broker.

That broker refuses a member that asks for its partitions after the group's leader has given them
out, which Kafka allows. So here the leader waits.
"""

import asyncio

from aiokafka.consumer.group_coordinator import GroupCoordinator

from misinfo_stream import cli

assign = GroupCoordinator._perform_assignment


async def assign_last(*arguments):
    await asyncio.sleep(0.5)
    return await assign(*arguments)


if __name__ == "__main__":
    GroupCoordinator._perform_assignment = assign_last
    cli.main()
