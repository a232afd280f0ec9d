import subprocess
import sys

import cv2
import numpy as np
import pytest

from dfu_lab.audit import pairs, store
from dfu_lab.audit.feet import EVIDENCE, trusted
from dfu_lab.audit.groups import Pair, connected_groups
from dfu_lab.audit.pairs import find_pairs
from dfu_lab.errors import UserError
from dfu_lab.files import digest


def kinds(audit):
    return {(pair.first, pair.second): pair.kind for pair in audit.pairs}


def turned(pixels, degrees):
    height, width = pixels.shape[:2]
    return cv2.warpAffine(pixels, cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), (width, height))


def stamped(pixels):
    """With a date, a ruler and black padding."""
    pixels = pixels.copy()
    cv2.putText(pixels, "03/14/2017", (60, 150), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 140, 0), 2)
    pixels[:24] = 240
    cv2.putText(pixels, "|1.|2.|3.|4.|5.|6.|7.|8", (2, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1)
    return np.pad(pixels, ((0, 40), (0, 0), (0, 0)))


def next_visit(pixels, fresh):
    """The same marks, half faded, on a surface that has bent."""
    y, x = np.mgrid[: pixels.shape[0], : pixels.shape[1]].astype(np.float32)
    bent = cv2.remap(pixels, x + 4 * np.sin(y / 25), y + 4 * np.cos(x / 30), cv2.INTER_LINEAR, None, 2)
    return cv2.addWeighted(bent, 0.75, fresh, 0.25, 0)


EDITS = {
    "same pixels": (lambda p: p, "identical"),
    "halved": (lambda p: cv2.resize(p, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), "near_copy"),
    "squeezed": (lambda p: cv2.resize(p, (110, 160), interpolation=cv2.INTER_AREA), "near_copy"),
    "mirrored": (lambda p: p[:, ::-1], "near_copy"),
    "on its side": (np.rot90, "near_copy"),
    "mirrored and tilted": (lambda p: turned(p[::-1].copy(), 17), "near_copy"),
    "relit": (lambda p: (255 * (p / 255) ** 1.6 * (0.8, 0.9, 1)).astype(np.uint8), "near_copy"),
    "padded": (lambda p: np.pad(p, ((20, 20), (0, 0), (0, 0))), "near_copy"),
    "cropped": (lambda p: p[40:110, 90:170], "crop"),
    "zoomed and mirrored": (lambda p: cv2.resize(p[40:120, 160:80:-1], (224, 224)), "crop"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_paired_with_its_source_alone(skin, save, edit):
    change, kind = EDITS[edit]
    photos = [save("a.png", skin(0)), save("b.png", skin(1)), save("c.bmp", change(skin(1)))]
    assert kinds(find_pairs(photos, "copies")) == {(1, 2): kind}


def test_identical_files_share_their_ties(skin, save):
    photos = [save("a.png", skin(0)), save("b.jpg", skin(0), quality=40), save("c.png", skin(0))]
    assert kinds(find_pairs(photos, "copies")) == {
        (0, 1): "near_copy",
        (0, 2): "identical",
        (1, 2): "near_copy",
    }


def test_stamps_rulers_and_padding_join_nobody(skin, save, colour_features):
    photos = [save(f"{seed}.png", stamped(skin(seed))) for seed in range(4)]
    assert find_pairs(photos, "all").pairs == []


def test_another_visit_is_the_same_foot_but_no_copy(skin, save, colour_features):
    later = np.rot90(next_visit(skin(0), fresh=skin(9)))
    photos = [save("a.png", skin(0)), save("b.png", skin(1)), save("c.png", later)]
    assert kinds(find_pairs(photos, "all")) == {(0, 2): "same_foot"}
    assert find_pairs(photos, "copies").pairs == []


def test_blank_tiny_and_unreadable_files_do_not_stop_the_rest(skin, save, tmp_path, colour_features):
    for name in ("broken.jpg", "twin.jpg"):
        (tmp_path / name).write_text("not a photo")
    odd = [np.zeros((50, 50, 3), np.uint8), np.full((60, 40, 3), 255, np.uint8), skin(2)[:1, :1], skin(3)[:2]]
    photos = [tmp_path / "broken.jpg", tmp_path / "twin.jpg", tmp_path / "gone.jpg"]
    photos += [save(f"{index}.png", pixels) for index, pixels in enumerate([skin(0), skin(0), *odd])]
    audit = find_pairs(photos, "all")
    assert kinds(audit) == {(3, 4): "identical"}
    assert sorted(message.split(": ")[0] for message in audit.unreadable) == sorted(map(str, photos[:3]))
    assert find_pairs([], "all").pairs == find_pairs(photos[5:6], "all").pairs == []


def test_a_subset_is_answered_from_the_cache(skin, save, monkeypatch):
    photos = [save("a.png", skin(0)), save("b.png", skin(1)), save("c.png", skin(0)[:, ::-1])]
    find_pairs(photos, "copies")
    monkeypatch.delattr(store, "read_photo")
    monkeypatch.delattr(pairs, "overlay")
    assert kinds(find_pairs([photos[2], photos[0]], "copies")) == {(0, 1): "near_copy"}


def test_a_cached_audit_does_not_import_torch(skin, save, colour_features):
    photo = save("a.png", skin(0))
    find_pairs([photo], "all")
    code = (
        "import pathlib, sys; from dfu_lab.audit.pairs import find_pairs;"
        "find_pairs([pathlib.Path(sys.argv[1])], 'all'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, photo], text=True).strip() == "False"


def test_an_earlier_photo_is_known_after_its_file_has_gone(skin, save):
    seen, lost = save("seen.png", skin(0)), save("lost.png", skin(1))
    find_pairs([seen], "copies")
    earlier = [(seen, digest(seen)), (lost, digest(lost))]
    seen.unlink()
    save("lost.png", skin(2))
    audit = find_pairs([save("new.png", skin(0)[30:120, 20:110])], "copies", earlier)
    assert kinds(audit) == {(0, 1): "crop"}
    assert [message.split(": ")[0] for message in audit.unreadable] == [str(lost)]


def test_missing_weights_are_an_error_with_both_remedies(skin, save, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no connection")

    monkeypatch.setattr("timm.create_model", offline)
    with pytest.raises(UserError, match=r"huggingface.*audit\.method=copies.*data\.grouping=copies"):
        find_pairs([save("a.png", skin(0))], "all")


def test_a_weak_link_joins_a_photo_but_not_two_groups():
    chains = [(index, index + 1, 50) for index in (0, 1, 2, 4, 5, 6)]
    bridge, newcomer, inside = (3, 4, EVIDENCE + 1), (7, 8, EVIDENCE), (0, 3, EVIDENCE)
    kept = trusted(10, [], [bridge, newcomer, inside, (8, 9, EVIDENCE - 1), *chains])
    assert set(kept) == {*chains, newcomer, inside}


def test_groups_follow_chains_and_are_numbered_in_order():
    links = [Pair(3, 4, "crop", 1), Pair(1, 4, "same_foot", 0.6)]
    assert connected_groups(6, links) == [0, 1, 2, 1, 1, 3]
