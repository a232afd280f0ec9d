"""Seeded splits and folds that keep each group on one side and, where they can, each class on every side."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dfu_lab.data.cases import Case
from dfu_lab.errors import UserError

Strata = Mapping[str, Collection[str]]
"""The classes that each case shows, by id."""


def split(cases: Sequence[Case], strata: Strata, val: float, test: float, seed: int) -> list[Case]:
    """Give every case a split. Held-out parts that the data came with are kept; missing ones are carved.

    `val` and `test` are shares of the cases that are not held out already.
    """
    # One after the other, so that the test set does not depend on the share of `val`.
    supplied = {case.split for case in cases}
    carved = {name: share for name, share in (("test", test), ("val", val)) if share and name not in supplied}
    result, left = [replace(case, split=case.split or "train") for case in cases], 1.0
    _require_groups(
        [case for case in result if case.split == "train"], 1 + len(carved), f"a split into train, {', '.join(carved)}"
    )
    for name, share in carved.items():
        part = _share_out([case for case in result if case.split == "train"], strata, [left - share, share], seed)
        result = [replace(case, split=name) if part.get(case.id) else case for case in result]
        left -= share
    return result


def fold(cases: Sequence[Case], strata: Strata, number: int, folds: int, val: float, seed: int) -> list[Case]:
    """The cases with fold `number` as `test`, and `val` carved from the rest. A supplied test set stays out."""
    pool = [case for case in cases if case.split != "test"]
    _require_groups(pool, folds, f"{folds} folds (data.folds)")
    part = _share_out(pool, strata, [1 / folds] * folds, seed)
    marked = [replace(case, split="test" if part[case.id] == number else "") for case in pool]
    return split(marked, strata, val, 0, seed)


def _require_groups(cases: Sequence[Case], needed: int, purpose: str) -> None:
    if (groups := len({case.group for case in cases})) < needed:
        raise UserError(
            f"{len(cases)} photos in {groups} independent groups are too few for {purpose}. Add patients; or, "
            "if the audit joined photos wrongly, give a patient column or set data.grouping=copies."
        )


def _share_out(cases: Sequence[Case], strata: Strata, shares: Sequence[float], seed: int) -> dict[str, int]:
    """Each case's part. Groups with the rarest classes go first, each to the part that most lacks what it has."""
    kinds = sorted({kind for case in cases for kind in strata[case.id]})
    # The last column counts every case, so that sizes are balanced too and no part is left empty.
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(kinds) + 1))
    for case in cases:
        counts[case.group] += [*(kind in strata[case.id] for kind in kinds), 1]
    names = sorted(counts)
    table = np.array([counts[name] for name in names])
    totals, holders = table.sum(0), np.count_nonzero(table, axis=0)
    # Then the largest first, with noise on the sizes so that the seed moves large groups too.
    sizes = table[:, -1] * np.random.default_rng(seed).uniform(1, 2, len(names))
    held, to_come, part = np.zeros((len(shares), len(totals))), holders.copy(), {}
    for index in np.lexsort((-sizes, np.where(table > 0, holders, len(names)).min(1))):
        group = table[index]
        cost = (held + group / 2) @ (group / totals**2) / shares
        # A part goes without a class only if too few groups have it, and then training comes first.
        for kind in sorted(np.flatnonzero(group), key=lambda kind: (kind != len(kinds), holders[kind])):
            lacking = np.flatnonzero(held[:, kind] == 0)
            if to_come[kind] <= len(lacking):
                cost[lacking[0]] = -np.inf
                break
        part[names[index]] = best = int(np.argmin(cost))
        held[best] += group
        to_come -= group > 0
    return {case.id: part[case.group] for case in cases}
