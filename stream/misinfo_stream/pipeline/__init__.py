"""Records in, outcomes out, with no Kafka.

A post passes `record`, `decode`, `preparing`, `batching`, `scoring`, `verdicts` and `routing`.
`stages` runs them on threads, and `feed` is the way in for anything that is not the worker.
`trials` lends some posts to a shadow model.
"""
