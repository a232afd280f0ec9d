from itertools import combinations

import numpy as np
import pytest

from dfu_lab.audit.blocks import MATCH, match_blocks, signature
from dfu_lab.audit.cliques import cliques, dupeguru_rows, thinned
from dfu_lab.audit.study import THRESHOLDS, study
from dfu_lab.data.cases import Case
from dfu_lab.errors import UserError


def plain_signature(pixels):
    height, width = pixels.shape[:2]
    tall, wide = max(height // 15, 1), max(width // 15, 1)
    blocks = []
    for row in range(15):
        for column in range(15):
            top, left = min(row * tall, height - tall - 1), min(column * wide, width - wide - 1)
            block = pixels[top : top + tall, left : left + wide].astype(int)
            blocks.append([int(block[..., channel].sum()) // (tall * wide) for channel in range(3)])
    return blocks


def plain_percent(first, second, same_bytes, threshold):
    total = 0
    for count, (one, other) in enumerate(zip(first, second, strict=True), 1):
        total += sum(abs(a - b) for a, b in zip(one, other, strict=True))
        if count >= 3 and total > (100 - threshold) * count:
            return None
    percent = 100 - (total // 225 or min(total, 1))
    percent = 99 if percent == 100 and not same_bytes else percent
    return percent if percent >= threshold else None


def flat(value, size=(32, 32)):
    return np.full((*size, 3), (value, 100, 100), np.uint8)


@pytest.mark.parametrize("size", [(224, 224), (30, 45), (7, 100), (2, 14), (16, 29)])
def test_the_signature_follows_the_description(size):
    pixels = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    assert signature(pixels).tolist() == plain_signature(pixels)


@pytest.mark.parametrize("seed", range(5))
def test_one_pass_equals_a_plain_reading_at_every_threshold(save, seed):
    random = np.random.default_rng(seed)
    base = random.integers(60, 190, (16, 16, 3))
    pictures = [base, base, base, base[:15]]
    for _ in range(14):
        picture = base + random.integers(-8, 9, 3) + random.integers(0, random.integers(1, 12), base.shape)
        picture[random.choice([0, 0, 1, 4, 14]), : random.integers(5)] += random.integers(-50, 50)
        pictures.append(picture.clip(0, 255))
    pictures.append(base + (np.arange(base.size).reshape(base.shape) == 100))
    photos = [save(f"{i}.{'bmp' if i == 2 else 'png'}", p.astype(np.uint8)) for i, p in enumerate(pictures)]
    blocks = [plain_signature(picture) for picture in pictures]
    matches = match_blocks(photos, 60)
    for threshold in (*THRESHOLDS, 83, 99):
        expected = {
            (i, j): plain_percent(blocks[i], blocks[j], photos[i].read_bytes() == photos[j].read_bytes(), threshold)
            for i, j in combinations(range(len(photos)), 2)
            if pictures[i].shape == pictures[j].shape
        }
        found = {(i, j): percent for i, j, percent, _ in matches.at(threshold).tolist()}
        assert found == {pair: percent for pair, percent in expected.items() if percent is not None}
    assert 0 < len(matches.at(90)) < len(matches.at(75)) < len(matches.at(60))


def test_three_corner_blocks_can_veto_a_pair(save):
    marked = flat(100)
    marked[:2, :6, 0] = 121
    matches = match_blocks([save("a.png", flat(100)), save("b.png", marked)], 60)
    assert matches.table.tolist() == [(0, 1, 99, 79)]


def test_sizes_must_be_equal_unless_scaled(save):
    photos = [save("a.png", flat(100)), save("b.png", flat(100, (48, 64)))]
    assert len(match_blocks(photos, 80).table) == 0
    assert match_blocks(photos, 80, scaled=True).table.tolist() == [(0, 1, 99, 99)]


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([(0, 1), (1, 2), (0, 2)], [[0, 1, 2]]),
        ([(0, 1), (1, 2)], [[0, 1]]),
        ([(0, 1), (1, 2), (2, 3)], [[0, 1], [2, 3]]),
        ([(0, 1), (2, 3), (0, 2), (0, 3), (1, 2), (1, 3)], [[0, 1], [2, 3]]),
        ([(0, 1), (2, 3), (1, 4), (3, 5), (4, 5)], [[0, 1], [2, 3]]),
    ],
)
def test_groups_are_greedy_cliques(links, expected):
    assert cliques(np.array([(*link, 90, 90) for link in links], MATCH)) == expected


def test_thinning_keeps_the_first_name_of_a_clique_in_each_class(save):
    photos = [save(f"{name}.png", flat(red)) for name, red in zip("bacd", (100, 105, 102, 200), strict=True)]
    labels = ["none", "none", "infection", "none"]
    assert thinned(photos, labels, 80) == [1, 2, 3]
    assert thinned(photos, labels, 100) == [0, 1, 2, 3]
    photos[0].write_text("not a photo")
    with pytest.raises(UserError, match=r"b\.png"):
        thinned(photos, labels, 80)


def test_the_csv_puts_the_kept_file_first_with_its_mean_score(save):
    names = {"a copy.bmp": 100, "a.bmp": 103, "a (2).bmp": 113}
    photos = [save(name, flat(red, (32, 40))) for name, red in names.items()]
    rows = list(dupeguru_rows(photos, match_blocks(photos, 80), 80))
    assert list(rows[0].values()) == [0, "a.bmp", photos[0].parent, 4, "40 x 32", 93]
    assert {row["Filename"]: row["Match %"] for row in rows[1:]} == {"a copy.bmp": 97, "a (2).bmp": 90}


def test_the_study_counts_each_scope(save):
    facts = [(100, "train", "none"), (104, "train", "none"), (122, "train", "both"), (100, "test", "")]
    cases = [
        Case("", save(f"{i}.png", flat(red)), None, label, "", split) for i, (red, split, label) in enumerate(facts)
    ]
    rows = study(cases, match_blocks([case.image for case in cases], 60))
    counts = {(row["threshold"], row["scope"]): (row["pairs"], row["photos"], row["removed"]) for row in rows}
    assert counts[80, "within train"] == (2, 3, None)
    assert counts[80, "within test"] == (0, 0, None)
    assert counts[100, "across test and train"] == (1, 2, None)
    assert counts[75, "between both and none"] == (2, 3, None)
    assert counts[95, "thinning"] == (1, 2, 1)
