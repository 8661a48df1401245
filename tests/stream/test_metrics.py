import re
from pathlib import Path

import numpy as np
from prometheus_client import CollectorRegistry, Histogram

from misinfo_stream import metrics


def test_the_manual_lists_every_metric_and_no_other():
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    declared = {
        family.name + "_total" * (family.type == "counter")
        for family in metrics.REGISTRY.collect()
        if family.name.startswith("misinfo_")
    }
    assert set(re.findall(r"^\| `(misinfo_\w+)`", manual, re.MULTILINE)) == declared


def test_a_bulk_histogram_counts_as_the_stock_one_does(monkeypatch):
    monkeypatch.setattr(metrics, "REGISTRY", CollectorRegistry())
    values = [0, 0.5, 1, 1.5, 2, 100]
    bulk = metrics.BulkHistogram("h", "", [1, 2])
    bulk.observe(np.array(values[:2]))
    bulk.observe(np.array(values[2:]))
    stock = Histogram("h", "", buckets=[1, 2], registry=None)
    for value in values:
        stock.observe(value)
    [ours], [theirs] = bulk.collect(), stock.collect()
    assert ours.samples == theirs.samples
