"""The pipeline between Kafka topics.

A record passes `intake`, `transport`, `app`, the pipeline, `delivery` and `outputs`. Only then does
the `ledger` let `membership` commit it. `process` puts these together.
"""
