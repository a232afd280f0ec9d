"""Measure the audit. Set DFU_LAB_CACHE to an empty folder to include its first pass in the times.

python benchmarks/audit.py recall COPIES.csv SAME_FOOT.csv FOLDER...   (paths are relative to each list)
python benchmarks/audit.py edits FOLDER
python benchmarks/audit.py blocks FOLDER
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from dfu_lab.audit.blocks import BLOCKS, FIRST_CHECK, signature
from dfu_lab.audit.groups import COPY_KINDS, connected_groups
from dfu_lab.audit.inputs import gather_cases
from dfu_lab.audit.pairs import find_pairs
from dfu_lab.audit.study import THRESHOLDS
from dfu_lab.data.images import read_photo
from dfu_lab.data.tables import read_table, table_path
from dfu_lab.registration.padding import unpadded

DFUC2021 = {"train/none": 2552, "train/infection": 2555, "train/ischaemia": 227, "train/both": 621}
DFUC2021 |= {"unlabelled": 3994, "test": 5734}


def photos_in(folders: Sequence[Path]) -> list[Path]:
    return [case.image for case in gather_cases(folders, [])]


def opened(photo: Path) -> Image.Image:
    return Image.fromarray(unpadded(read_photo(photo)))


def recall(copies: Path, same_foot: Path, folders: Sequence[Path]) -> None:
    photos = photos_in(folders)
    pairs = find_pairs(photos, "all").pairs
    groups = connected_groups(len(photos), pairs)
    print(f"{len(photos)} photos, {time.process_time():.0f} CPU s: {dict(Counter(p.kind for p in pairs))}")
    print(f"{max(groups) + 1} groups; the largest: {[size for _, size in Counter(groups).most_common(5)]}")
    places = {photo: index for index, photo in enumerate(photos)}
    kinds = {(pair.first, pair.second): pair.kind for pair in pairs}
    listed, paired, grouped = Counter[str](), Counter[str](), Counter[str]()
    for table in copies, same_foot:
        for row in read_table(table, ["first", "second"], ["kind"]):
            files = [table_path(table, row[side]) for side in ("first", "second")]
            if all(file in places for file in files):
                first, second = sorted(places[file] for file in files)
                kind = row["kind"] or "same_foot"
                listed[kind] += 1
                paired[kind] += kinds.get((first, second)) == kind
                grouped[kind] += groups[first] == groups[second]
    for kind, count in listed.items():
        print(f"{kind}: {count} listed, {paired[kind]} paired as that kind, {grouped[kind]} in one group")


def recompressed(picture: Image.Image, quality: int) -> Image.Image:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(buffer)


def middle(picture: Image.Image, share: float) -> Image.Image:
    margins = np.array(picture.size) * (1 - share) / 2
    return picture.crop((*margins, *(picture.size - margins)))


def relit(picture: Image.Image) -> Image.Image:
    ramp = np.linspace(0.6, 1.2, picture.width)[:, None] * (1.05, 1, 0.85)
    return Image.fromarray((255 * (np.asarray(picture) / 255) ** 1.4 * ramp).clip(0, 255).astype(np.uint8))


def with_ruler_and_date(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    """Over the foot, a skin-coloured ruler that lies a little differently each time, and a fixed date."""
    ruler = Image.new("RGBA", picture.size)
    draw = ImageDraw.Draw(ruler)
    draw.rectangle((40, 100, 340, 160), fill=(215, 170, 110))
    for mark in range(50):
        draw.line((45 + 6 * mark, 100, 45 + 6 * mark, 110 if mark % 5 else 120), fill="black")
    draw.text((44, 128), "0   1   2   3   4   5   6   7   8  cm", fill="black", font_size=19)
    tilt = (1, 0, 0, 0, 1, 0) + random.normal(size=6) * (0.07, 0.07, 8, 0.07, 0.07, 8)
    ruler = ruler.transform(ruler.size, Image.Transform.AFFINE, tilt, Image.Resampling.BICUBIC)
    picture = Image.alpha_composite(picture.convert("RGBA"), ruler).convert("RGB")
    ImageDraw.Draw(picture).text((100, 320), "03/14/2017 10:42", fill=(255, 140, 0), font_size=28)
    return picture


EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG quality 20": lambda p: recompressed(p, 20),
    "a quarter the size": lambda p: p.reduce(4),
    "squeezed to 224 x 224": lambda p: p.resize((224, 224)),
    "mirrored": ImageOps.mirror,
    "turned 90 degrees": lambda p: p.rotate(90, expand=True),
    "turned 12 degrees": lambda p: p.rotate(12, Image.Resampling.BILINEAR),
    "turned 45 degrees, white corners": lambda p: p.rotate(45, Image.Resampling.BILINEAR, True, fillcolor="white"),
    "gamma, tint and shading": relit,
    "brightness x 1.5": lambda p: ImageEnhance.Brightness(p).enhance(1.5),
    "grey and blurred": lambda p: ImageOps.grayscale(p).filter(ImageFilter.GaussianBlur(2)),
    "middle 70%": lambda p: middle(p, 0.7),
    "middle 25%, enlarged to 224 x 224": lambda p: middle(p, 0.25).resize((224, 224)),
    "mirrored, turned, cropped, relit, halved, JPEG 60": lambda p: recompressed(
        relit(middle(ImageOps.mirror(p).rotate(25, Image.Resampling.BILINEAR), 0.6)).reduce(2), 60
    ),
}


def edits(folder: Path, each: int, seed: int) -> None:
    """Hide edited copies among the folder's photos; then put one ruler and date on photos of strangers."""
    photos, random = photos_in([folder]), np.random.default_rng(seed)
    groups = connected_groups(len(photos), find_pairs(photos, "all").pairs)
    sources = random.choice(len(photos), each * len(EDITS), replace=False).tolist()
    names = [name for name in EDITS for _ in range(each)]
    strangers = list({groups[index]: index for index in random.permutation(len(photos))}.values())[: 4 * each]
    with tempfile.TemporaryDirectory() as scratch:
        pictures = [EDITS[name](opened(photos[source])) for name, source in zip(names, sources, strict=True)]
        pictures += [with_ruler_and_date(opened(photos[index]), random) for index in strangers]
        files = [Path(scratch, f"{number}.png") for number in range(len(pictures))]
        for picture, file in zip(pictures, files, strict=True):
            picture.save(file, compress_level=1)
        pairs = find_pairs([*photos, *files[: len(names)]], "copies").pairs
        joined = find_pairs(files[len(names) :], "all").pairs
    copies = {(pair.first, pair.second) for pair in pairs if pair.kind in COPY_KINDS}
    found = Counter(name for at, name in enumerate(names) if (sources[at], len(photos) + at) in copies)
    for name in EDITS:
        print(f"{name}: {found[name]} of {each}")
    owners = groups + [groups[source] for source in sources]
    print(f"Copies claimed between groups: {sum(owners[first] != owners[second] for first, second in copies)}")
    print(f"Pairs among {len(strangers)} photos of different groups with one ruler and date: {len(joined)}")


def blocks(folder: Path) -> None:
    """Time the whole command on random crops in DFUC2021's numbers, beside plain NumPy on a sample of them."""
    photos, random = photos_in([folder]), np.random.default_rng(0)
    places = random.permutation([place for place, count in DFUC2021.items() for _ in range(count)])
    with tempfile.TemporaryDirectory() as scratch:
        for photo, numbers in zip(photos, np.array_split(range(len(places)), len(photos)), strict=True):
            picture = opened(photo)
            for number in numbers:
                half = random.uniform(0.03, 0.15) * min(picture.size)
                centre = random.uniform(0.4, 0.6, 2) * picture.size
                file = Path(scratch, "crops", places[number], f"{number}.jpg")
                file.parent.mkdir(parents=True, exist_ok=True)
                picture.resize((224, 224), box=(*(centre - half), *(centre + half))).save(file, quality=90)

        words = ["audit", f"input={scratch}/crops", "audit.method=blocks", f"output={scratch}/out"]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "dfu_lab", *words]).pid, 0)
        if status:
            sys.exit("The audit failed.")
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        print(f"{len(places)} crops: {wall:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss / 2**20:.2f} GB")
        rows = read_table(Path(scratch, "out/study.csv"), ["threshold", "scope", "pairs"])
        print("Pairs by threshold:", {row["threshold"]: row["pairs"] for row in rows if row["scope"] == "all"})
        sample = sorted(Path(scratch).rglob("*.jpg"))[:1500]
        colours = np.stack([signature(read_photo(file)) for file in sample]).astype(np.int16)

    limits = (100 - min(THRESHOLDS)) * np.arange(1, BLOCKS + 1)
    start = time.process_time()
    for index, one in enumerate(colours):
        (abs(colours[index + 1 :] - one).sum(2).cumsum(1) <= limits)[:, FIRST_CHECK - 1 :].all(1)
    scaled = (time.process_time() - start) * (len(places) / len(sample)) ** 2
    print(f"Baseline, every block of every pair in NumPy, one threshold, scaled from 1,500 crops: {scaled:.0f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {work: commands.add_parser(work.__name__) for work in (recall, edits, blocks)}
    for work, own in parsers.items():
        own.set_defaults(work=work)
    parsers[recall].add_argument("copies", type=Path)
    parsers[recall].add_argument("same_foot", type=Path)
    parsers[recall].add_argument("folders", type=Path, nargs="+")
    parsers[edits].add_argument("folder", type=Path)
    parsers[edits].add_argument("--each", type=int, default=15)
    parsers[edits].add_argument("--seed", type=int, default=0)
    parsers[blocks].add_argument("folder", type=Path)
    arguments = vars(parser.parse_args())
    arguments.pop("work")(**arguments)


if __name__ == "__main__":
    main()
