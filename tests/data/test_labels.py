import json

import pytest
from pydantic import TypeAdapter

from dfu_lab.data.labels import IGNORED, ULCER, LabelMap, find_label_map, label_map, write_label_map
from dfu_lab.errors import UserError

CVAT = "# label:color_rgb:parts:actions\r\ncallus:0,0,255::\r\nbackground:0,0,0::\r\nfibrin:255,0,0::\r\n"


@pytest.mark.parametrize(
    ("classes", "ignore"),
    [
        (["background", "ulcer"], []),
        (["background", "nécrose: sèche", "void", "callus"], [255, "void"]),
        ({"skin": "#FFffff", "fibrin": "#000000"}, ["#E0E0C0"]),
    ],
)
def test_maps_survive_json_and_labelmap_txt(tmp_path, classes, ignore):
    labels = label_map(classes, ignore, None)
    adapter = TypeAdapter(LabelMap)
    assert adapter.validate_python(json.loads(adapter.dump_json(labels))) == labels
    write_label_map(tmp_path, labels)
    assert find_label_map(tmp_path) == label_map(None, [], tmp_path) == labels


def test_background_and_ulcer_are_the_two_class_map():
    assert label_map(["background", "ulcer"], [], None) == ULCER


def test_default_colours_are_distinct_and_decode_nothing():
    labels = label_map(["background", *(f"c{index}" for index in range(254))], [], None)
    assert len(set(labels.colours)) == 255
    assert labels.by_colour() == {}


@pytest.mark.parametrize("root", [".", "export", "export/masks", "export/manifest.csv", "export/labelmap.txt"])
def test_cvat_map_is_found_under_or_beside_the_root(tmp_path, root):
    (tmp_path / "export/masks").mkdir(parents=True)
    (tmp_path / "export/manifest.csv").touch()
    (tmp_path / "export/labelmap.txt").write_text(CVAT, "utf-8-sig")
    labels = label_map(None, [], tmp_path / root)
    assert labels.names == ("background", "callus", "fibrin")
    assert labels.colours == ((0, 0, 0), (0, 0, 255), (255, 0, 0))


def test_config_names_take_the_data_s_colours(tmp_path):
    (tmp_path / "labelmap.txt").write_text(CVAT + "ruler:9,99,9::\n")
    labels = label_map(["background", "Fibrin", "callus"], ["ruler"], tmp_path)
    assert labels.by_colour() == {(0, 0, 0): 0, (255, 0, 0): 1, (0, 0, 255): 2, (9, 99, 9): IGNORED}
    assert not label_map(["background", "slough"], [], tmp_path).coloured


def test_class_names_txt_keeps_its_numbers(tmp_path):
    (tmp_path / "class_names.txt").write_text("__ignore__\n_background_\nfibrin\nvoid\ncallus")
    labels = label_map(None, ["void"], tmp_path)
    assert labels.names == ("background", "fibrin", "callus")
    assert labels.by_number() == {0: 0, 1: 1, 2: IGNORED, 3: 2}
    assert label_map(["background", "callus", "fibrin"], [], tmp_path).by_number() == {0: 0, 3: 1, 1: 2}
    assert label_map(["background", "callus"], ["void"], tmp_path).by_number() == {0: 0, 3: 1, 2: IGNORED}


@pytest.mark.parametrize(
    ("classes", "ignore", "message"),
    [
        (None, [], "found no classes"),
        (["background"], [], "lists 1 classes"),
        (["background", "a", "A"], [], "the name 'a'"),
        (["a", "background"], [], "List it first"),
        ({"background": "#000000", "a": "#000000"}, [], "the colour '#000000'"),
        ({"background": "#000000", "a": "red"}, [], "data.classes.a: 'red'"),
        (["background", "a"], ["#12"], "data.ignore: '#12'"),
        (["background", "a"], [1], "leaves no class"),
    ],
)
def test_bad_config(tmp_path, classes, ignore, message):
    with pytest.raises(UserError, match=message):
        label_map(classes, ignore, tmp_path)


def test_bad_label_files(tmp_path):
    for folder, name in (("a", "fibrin"), ("b", "callus")):
        write_label_map(tmp_path / folder, label_map(["background", name], [], None))
    with pytest.raises(UserError, match="list different classes"):
        find_label_map(tmp_path)
    (tmp_path / "labelmap.txt").write_text("fibrin:300,0,0::")
    with pytest.raises(UserError, match=r"labelmap\.txt: cannot read the line 'fibrin:300"):
        find_label_map(tmp_path)
