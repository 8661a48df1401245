"""Reaching a Kafka cluster, and the tools that work on its topics."""
