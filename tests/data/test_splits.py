from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dfu_lab.data.cases import Case
from dfu_lab.data.splits import fold, split
from dfu_lab.errors import UserError


def clinic(patients, seed=0):
    rng = np.random.default_rng(seed)
    cases, strata = [], {}
    for patient in range(patients):
        for visit in range(rng.integers(1, 6)):
            cases.append(Case(f"{patient}_{visit}", Path(), group=str(patient)))
            strata[cases[-1].id] = ("rare", "common") if patient % 8 == 0 else ("common",)
    return cases, strata


@pytest.mark.parametrize("seed", range(10))
def test_splits_are_grouped_stratified_and_of_the_asked_size(seed):
    cases, strata = clinic(120, seed)
    result = split(cases, strata, 0.1, 0.2, seed)
    assert len({(case.group, case.split) for case in result}) == 120
    shares = {name: count / len(cases) for name, count in Counter(case.split for case in result).items()}
    assert shares == pytest.approx({"train": 0.7, "val": 0.1, "test": 0.2}, abs=0.02)
    assert len({(case.split, strata[case.id]) for case in result}) == 6
    assert split(cases[::-1], strata, 0.1, 0.2, seed) == result[::-1] != split(cases[::-1], strata, 0.1, 0.2, seed + 1)


@pytest.mark.parametrize("seed", range(5))
def test_folds_hold_out_each_case_once(seed):
    cases, strata = clinic(60, seed)
    folds = [fold(cases, strata, number, 5, 0.1, seed) for number in range(5)]
    assert sorted(case.id for each in folds for case in each if case.split == "test") == sorted(strata)
    for each in folds:
        assert len({(case.group, case.split) for case in each}) == 60
        assert {strata[case.id] for case in each if case.split == "test"} == {("rare", "common"), ("common",)}


def test_a_supplied_test_set_is_kept_and_stays_out_of_folds():
    cases, strata = clinic(30)
    cases = [replace(case, split="test" if int(case.group) < 5 else "train") for case in cases]
    supplied = {case.id for case in cases if case.split == "test"}
    result = split(cases, strata, 0.1, 0.3, 0)
    assert {case.id for case in result if case.split == "test"} == supplied
    assert any(case.split == "val" for case in result)
    assert supplied.isdisjoint(case.id for case in fold(cases, strata, 0, 3, 0.1, 0))


def test_three_groups_are_enough_and_two_are_not():
    assert {case.split for case in split(*clinic(3), 0.1, 0.1, 0)} == {"train", "val", "test"}
    with pytest.raises(UserError, match="2 independent groups"):
        split(*clinic(2), 0.1, 0.1, 0)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("holders", "sides"), [(1, {"train"}), (2, {"train", "test"}), (3, {"train", "test", "val"})])
def test_a_rare_class_is_on_as_many_sides_as_it_can_be(holders, sides, seed):
    cases, strata = clinic(30, seed)
    strata |= {f"{patient + 1}_0": ("tendon", "common") for patient in range(holders)}
    assert {case.split for case in split(cases, strata, 0.1, 0.1, seed) if "tendon" in strata[case.id]} == sides


def test_the_test_set_does_not_depend_on_the_validation_share():
    first, second = ({case.id for case in split(*clinic(50), val, 0.2, 0) if case.split == "test"} for val in (0, 0.3))
    assert first == second
