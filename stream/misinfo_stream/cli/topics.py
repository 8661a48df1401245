"""The options that name the worker's topics and its group."""

from typing import Annotated

from misinfo_stream.cli.scoring import option

Topic = Annotated[str, option("topic", "Topics", "Where posts come from.", "NAME")]
FlaggedTopic = Annotated[
    str, option("flagged-topic", "Topics", "Where flagged verdicts go.", "NAME")
]
DeadTopic = Annotated[str, option("dead-topic", "Topics", "Where unreadable records go.", "NAME")]
ScoredTopic = Annotated[
    str | None, option("scored-topic", "Topics", "Where every verdict goes, if anywhere.", "NAME")
]
Group = Annotated[
    str | None,
    option("group", "Topics", "The consumer group.", "NAME", show_default="misinfo-FLAGGED_TOPIC"),
]


def default_group(flagged_topic: str) -> str:
    """A trial run that writes elsewhere takes no partitions from the live workers."""
    return f"misinfo-{flagged_topic}"
