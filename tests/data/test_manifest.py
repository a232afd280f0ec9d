import pytest

from dfu_lab.data.cases import Case
from dfu_lab.data.manifest import read_manifest, write_manifest
from dfu_lab.errors import UserError


@pytest.fixture
def manifest(tmp_path):
    for name in ("a.jpg", "b.jpg", "c.jpg", "m.png"):
        (tmp_path / name).touch()

    def write(text):
        (tmp_path / "manifest.csv").write_text(text)
        return tmp_path / "manifest.csv"

    return write


def test_only_image_is_required(manifest, tmp_path):
    assert read_manifest(manifest("image\na\n")) == [Case("a", tmp_path / "a.jpg")]


def test_other_spellings_and_metadata(manifest, tmp_path):
    cases = read_manifest(manifest("Image;Mask;Patient ID;Split;Site\na;m;007;Training;x\nb;;7;validation;y\n"))
    assert cases == [
        Case("a", tmp_path / "a.jpg", tmp_path / "m.png", group="007", split="train", metadata={"site": "x"}),
        Case("b", tmp_path / "b.jpg", group="7", split="val", metadata={"site": "y"}),
    ]


def test_every_problem_is_reported_at_once(manifest):
    text = "id,image,patient,split\nx,a,P1,train\nX,b,p1,holdout\n../y,gone,N/A,\nz,a,P2,test\nw,,P2,test\n"
    with pytest.raises(UserError) as caught:
        read_manifest(manifest(text))
    for problem in (
        "line 3: id 'X' is also on line 2",
        "line 3: split 'holdout'",
        "line 3: is 'p1' the same patient as 'P1'",
        "gone does not exist",
        "line 4: id '../y'",
        "no patient on line 4",
        "no split on line 4",
        "line 5: a is also on line 2",
        "line 6: no image",
    ):
        assert problem in str(caught.value)


def test_a_misspelt_patient_column_does_not_pass_as_metadata(manifest):
    with pytest.raises(UserError, match="'pateint' looks like 'patient'"):
        read_manifest(manifest("image,pateint\na,1\n"))


def test_a_patient_cannot_be_in_two_groups(manifest):
    with pytest.raises(UserError, match="patient '1' is in the groups 'control' and 'treated'"):
        read_manifest(manifest("image,patient,group\na,1,control\nb,1,treated\n"))


def test_a_written_manifest_reads_back_after_its_photos_are_gone(tmp_path):
    cases = [
        Case(
            "p/=a",
            tmp_path / "p/=a.jpg",
            tmp_path / "m.png",
            group="-x",
            split="test",
            metadata={"age": "07"},
        ),
        Case("${b}", tmp_path / "b, é.jpg", group="@y", split="train", metadata={"age": ""}),
    ]
    path = tmp_path / "run" / "split.csv"
    write_manifest(path, cases)
    assert path.read_text(encoding="utf-8").startswith("id,image,group,split,mask,age\n")
    assert read_manifest(path, check_files=False) == cases
    with pytest.raises(UserError, match="3 problems"):
        read_manifest(path)
