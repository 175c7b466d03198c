"""Runs in ACES's own environment: prints its rows for each [task, predicates, shards] read."""

import json
import logging
import sys
from types import SimpleNamespace

import polars as pl
from aces import config, predicates, query

logging.disable()
results = []
for task, overrides, shards in json.load(sys.stdin):
    rows = []
    for shard in shards:
        parsed = config.TaskExtractorConfig.load(task, overrides)
        table = predicates.get_predicates_df(parsed, SimpleNamespace(standard="meds", path=shard))
        if len(result := query.query(parsed, table)):
            times = pl.col("index_timestamp").dt.epoch("us")
            rows += result.select("subject_id", times, pl.col("label").cast(pl.Boolean)).rows()
    results.append(rows)
json.dump(results, sys.stdout)
