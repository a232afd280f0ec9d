"""The default audit: identical photos, near copies, crops, and the same foot at another visit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, product
from pathlib import Path
from typing import Literal

import numpy as np

from dfu_lab.audit.candidates import shared_keypoints, similar_layouts
from dfu_lab.audit.copies import overlay
from dfu_lab.audit.feet import EVIDENCE, Foot, evidence, trusted
from dfu_lab.audit.groups import Audit, Pair
from dfu_lab.audit.search import nearest_pairs
from dfu_lab.audit.store import Store
from dfu_lab.files import digest, fingerprint
from dfu_lab.progress import attempted, progress

NEIGHBOURS = 12
EVERY_PAIR = 1000  # Between two sets of identical photos, list every pair up to this many.

Finding = tuple[list[int], list[int], str, float]
"""Two sets of identical pictures (perhaps the same set twice), how they are related, and the score."""


def find_pairs(
    photos: Sequence[Path], method: Literal["all", "copies"], earlier: Sequence[tuple[Path, str]] = ()
) -> Audit:
    """Audit photos by their content alone. Neither names nor order change what is found.

    Args:
        method: `copies` leaves out `same_foot`, and needs no pretrained weights.
        earlier: More photos, numbered on from `photos`, each with the `files.digest` that it once had.
            Such a file may since have moved or changed, if it is in the cache or among `photos`.
    """
    store, dense = Store(), method == "all"
    unreadable: list[str] = []
    hashed = attempted(lambda index: digest(photos[index]), range(len(photos)), unreadable)
    digests = dict(progress(hashed, "Reading photos", len(photos)))
    files = {known: photos[index] for index, known in digests.items()}
    for index, (path, known) in enumerate(earlier, len(photos)):
        digests[index] = known
        if known not in files and not store.has(known, dense):
            if path.is_file() and digest(path) == known:
                files[known] = path
            else:
                unreadable.append(f"{path}: has moved or changed since it was recorded. Restore it.")
    unreadable += store.fill(files, dense)

    holders = defaultdict(list)
    for index, known in digests.items():
        if store.has(known, dense):
            holders[known].append(index)
        elif index < len(photos) and photos[index] != files[known]:
            unreadable.append(f"{photos[index]}: the same bytes as {files[known]}, which cannot be read.")
    contents = sorted(holders)
    key = fingerprint([method, contents])
    findings = store.recall("audits", key)
    if findings is None:
        findings = _compare(store, contents, dense) if contents else []
        store.remember("audits", key, findings)

    pairs: set[Pair] = set()
    for one, other, kind, score in findings:
        sides = ([index for at in side for index in holders[contents[at]]] for side in (one, other))
        pairs.update(Pair(min(link), max(link), kind, score) for link in _links(*sides))
    return Audit(sorted(pairs, key=lambda pair: (pair.first, pair.second)), unreadable)


def _links(one: list[int], other: list[int]) -> Iterator[tuple[int, int]]:
    """Every pair between two sets, or just enough to name each photo if thousands are the same."""
    few = len(one) * len(other) <= EVERY_PAIR
    links = product(one, other) if few else chain(product(one[:1], other), product(one, other[:1]))
    return ((first, second) for first, second in links if first != second)


def _compare(store: Store, contents: list[str], dense: bool) -> list[Finding]:
    """Findings among files, by their place in `contents`. One file stands for all with the same pixels."""
    by_pixels = defaultdict(list)
    for index, known in enumerate(contents):
        by_pixels[store.sketch(known).checksum].append(index)
    families = list(by_pixels.values())
    related = _relate(store, [contents[family[0]] for family in families], dense)
    return [
        *((family, family, "identical", 1.0) for family in families),
        *((families[first], families[second], kind, round(score, 3)) for first, second, kind, score in related),
    ]


def _relate(store: Store, digests: list[str], dense: bool) -> Iterator[tuple[int, int, str, float]]:
    """Search for candidates among different pictures, then confirm each."""
    count = len(digests)
    sketch = lru_cache(256)(lambda index: store.sketch(digests[index]))
    foot = lru_cache(256)(lambda index: Foot.of(sketch(index), store.dense(digests[index])))

    def as_copy(first: int, second: int) -> tuple[str, float] | None:
        found = overlay(sketch(first), sketch(second))
        return (found.kind, found.score) if found else None

    searched = progress(map(sketch, range(count)), "Searching", count)
    candidates = shared_keypoints(searched, count) | similar_layouts(map(sketch, range(count)))
    amounts = {}
    if dense:
        embeddings = np.stack([store.dense(known).embedding() for known in digests])
        alike = candidates | nearest_pairs(embeddings, NEIGHBOURS, least=0)
        amounts = store.verdicts("feet", digests, alike, lambda i, j: evidence(foot(i), foot(j)))
        # A copy that the search missed must not pass for another visit.
        candidates |= {pair for pair, amount in amounts.items() if amount >= EVIDENCE}
    verdicts = store.verdicts("copies", digests, candidates, as_copy)
    copies = {pair: verdict for pair, verdict in verdicts.items() if verdict}
    for (first, second), (kind, score) in copies.items():
        yield first, second, kind, score
    links = [(*pair, amount) for pair, amount in amounts.items() if pair not in copies]
    for first, second, amount in trusted(count, copies, links):
        yield first, second, "same_foot", amount / (amount + EVIDENCE)
