"""The similarity paper's study: how many photos match at each threshold, within and between sets."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from dfu_lab.audit.blocks import BlockMatches
from dfu_lab.audit.cliques import cliques
from dfu_lab.data.cases import Case

THRESHOLDS = range(60, 101, 5)
STUDY_COLUMNS = ("threshold", "scope", "pairs", "photos", "removed")


def study(cases: Sequence[Case], matches: BlockMatches) -> Iterator[dict[str, object]]:
    """A row for each threshold and scope: the pairs that match, and the photos in them.

    In the scope "thinning", pairs are within one class of the training set (of all photos, if no split is
    named train), and `removed` counts those that thinning leaves out.
    """
    split_names, splits = np.unique([case.split for case in cases], return_inverse=True)
    label_names, labels = np.unique([case.label for case in cases], return_inverse=True)
    training = splits == list(split_names).index("train") if "train" in split_names else splits >= 0
    for threshold in THRESHOLDS:
        table = matches.at(threshold)
        first, second = table["first"], table["second"]
        scopes = {
            "all": np.ones(len(table), bool),
            **_scopes(split_names, splits[first], splits[second], "across"),
            **_scopes(label_names, labels[first], labels[second], "between", within=False),
            "thinning": training[first] & training[second] & (labels[first] == labels[second]),
        }
        for scope, chosen in scopes.items():
            involved = np.zeros(len(cases), bool)
            involved[first[chosen]] = involved[second[chosen]] = True
            removed = sum(len(group) - 1 for group in cliques(table[chosen])) if scope == "thinning" else None
            cells = threshold, scope, int(chosen.sum()), int(involved.sum()), removed
            yield dict(zip(STUDY_COLUMNS, cells, strict=True))


def _scopes(
    names: np.ndarray, first: np.ndarray, second: np.ndarray, word: str, within: bool = True
) -> dict[str, np.ndarray]:
    """Which pairs lie within each named set and between each two. `first` and `second` index `names`."""
    named = [index for index, name in enumerate(names) if name]
    low, high = np.minimum(first, second), np.maximum(first, second)
    scopes = {f"within {names[one]}": (low == one) & (high == one) for one in named if within}
    if len(named) > 8:  # Folders of patients rather than of classes: thousands of rows would say nothing.
        return scopes | {f"{word} any two": (low != high) & (low >= named[0])}
    for one, other in combinations(named, 2):
        scopes[f"{word} {names[one]} and {names[other]}"] = (low == one) & (high == other)
    return scopes
