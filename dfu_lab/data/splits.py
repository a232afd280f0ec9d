"""Seeded splits and folds that keep each group on one side and each kind of case on every side."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dfu_lab.data.cases import Case
from dfu_lab.errors import UserError


def split(cases: Sequence[Case], strata: Mapping[str, str], val: float, test: float, seed: int) -> list[Case]:
    """Give every case a split. Held-out parts that the data came with are kept; missing ones are carved.

    Args:
        strata: The kind of each case, by id.
        val, test: Shares of the cases that are not held out already.
    """
    supplied = {case.split for case in cases}
    shares = {name: share for name, share in (("val", val), ("test", test)) if share and name not in supplied}
    shares["train"] = 1 - sum(shares.values())
    free = [case for case in cases if case.split in ("", "train")]
    names = list(shares)
    part = _share_out(free, strata, list(shares.values()), seed, f"a split into {', '.join(names)}")
    return [replace(case, split=names[part[case.id]]) if case.id in part else case for case in cases]


def fold(
    cases: Sequence[Case], strata: Mapping[str, str], number: int, folds: int, val: float, seed: int
) -> list[Case]:
    """The cases with fold `number` as `test`, and `val` carved from the rest. A supplied test set stays out."""
    pool = [case for case in cases if case.split != "test"]
    part = _share_out(pool, strata, [1 / folds] * folds, seed, f"{folds} folds (data.folds)")
    marked = [replace(case, split="test" if part[case.id] == number else "") for case in pool]
    return split(marked, strata, val, 0, seed)


def _share_out(
    cases: Sequence[Case], strata: Mapping[str, str], shares: Sequence[float], seed: int, purpose: str
) -> dict[str, int]:
    """Each case's part. Groups go, largest first, to the part that lacks their kinds of case the most."""
    kinds = sorted({strata[case.id] for case in cases})
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(kinds)))
    for case in cases:
        counts[case.group][kinds.index(strata[case.id])] += 1
    if len(counts) < len(shares):
        raise UserError(
            f"{len(cases)} photos in {len(counts)} independent groups are too few for {purpose}. Add patients; or, "
            "if the audit joined photos wrongly, give a patient column or set data.grouping=copies."
        )
    # Noise on the sizes lets the seed move large groups too.
    noise = dict(zip(sorted(counts), np.random.default_rng(seed).uniform(1, 2, len(counts)), strict=True))
    held = np.zeros((len(shares), len(kinds)))
    members: list[list[str]] = [[] for _ in shares]
    for group in sorted(counts, key=lambda name: -counts[name].sum() * noise[name]):
        best = int(np.argmin((held + counts[group] / 2) @ counts[group] / shares))
        held[best] += counts[group]
        members[best].append(group)
    for groups in members:
        if not groups:
            groups.append(max(members, key=len).pop())
    part = {group: number for number, groups in enumerate(members) for group in groups}
    return {case.id: part[case.group] for case in cases}
