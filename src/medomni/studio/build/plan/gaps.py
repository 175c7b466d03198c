"""Rows that lack what a plan reads of them: a number, or a visit. A plan passes over them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medomni.core.contracts.event_table import BOUND
from medomni.core.timeline.arrays import take, to_numpy
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import Ints, distinct_ids
from medomni.core.timeline.shard import NO_VISIT, Shard
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import DIGITS, TEXT
from medomni.studio.contracts.code_patterns import as_regex


def read_by_visit(part: object) -> list[Match]:
    """The events whose visit a part of a plan depends on, but for `*`, which only proves follow-up."""
    matches = (
        node.predicate
        for node in n.walk(part)
        if (isinstance(node, n.Count | n.Value) and node.window.same_visit)
        or (isinstance(node, n.Seek) and node.same_visit)
    )
    hooked = (node.match for node in n.walk(part) if isinstance(node, n.Hook) and node.window.same_visit)
    named = (m for m in (*matches, *hooked) if isinstance(m, Match) and (m.codes or m.pattern))
    return [match for match in dict.fromkeys(named) if match.pattern != as_regex("*")]


def _rows(shard: Shard, matches: Iterable[Match]) -> Ints:
    return np.concatenate([np.arange(0), *map(shard.rows_by_code, matches)])


def unread_rows(shard: Shard, matches: Iterable[Match]) -> Ints:
    """Those of these events whose text has digits, but is no number and no bound, such as `8.1 (?)`."""
    rows = _rows(shard, matches if TEXT in shard.column_names else ())
    if not len(rows) or not len(rows := rows[np.isnan(shard.values[rows])]):
        return rows
    texts = take(shard.column(TEXT), rows).cast(pa.string())
    has_digits, is_bound = (to_numpy(pc.match_substring_regex(texts, one), bool) for one in (DIGITS, BOUND))
    return distinct_ids(rows[has_digits & ~is_bound])


def visitless_rows(shard: Shard, matches: Iterable[Match]) -> Ints:
    rows = _rows(shard, matches)
    return distinct_ids(rows[shard.visits[rows] == NO_VISIT]) if len(rows) else rows
