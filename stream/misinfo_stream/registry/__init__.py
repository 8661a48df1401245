"""Avro and JSON Schema records in Confluent's wire format, and the registry that describes them."""
