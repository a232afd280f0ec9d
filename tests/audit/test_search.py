import numpy as np

from dfu_lab.audit import search
from dfu_lab.registration.matching import unit


def test_the_search_in_pieces_equals_the_whole_matrix(monkeypatch):
    vectors = unit(np.random.default_rng(0).normal(size=(50, 8)))
    nearest = np.argsort(-vectors @ vectors.T)[:, 1:4]
    expected = {(min(row, column), max(row, column)) for row in range(50) for column in nearest[row]}
    monkeypatch.setattr(search, "ENTRIES", 350)
    assert search.nearest_pairs(vectors, 3, least=-1) == expected


def test_cells_are_small_and_hold_each_vector_once_even_if_many_are_equal(monkeypatch):
    monkeypatch.setattr(search, "CELL", 50)
    random = np.random.default_rng(0)
    vectors = np.concatenate([random.normal(size=(2000, 8)), np.ones((400, 8))])
    cells = list(search.cells(vectors, np.arange(2400), random))
    assert max(map(len, cells)) <= 50
    assert sorted(np.concatenate(cells)) == list(range(2400))


def test_most_twins_are_found_across_owners(monkeypatch):
    monkeypatch.setattr(search, "CELL", 200)
    random = np.random.default_rng(0)
    vectors = np.tile(random.normal(size=(2000, 16)), (2, 1)) + random.normal(0, 0.03, (4000, 16))
    own, other = map(np.concatenate, zip(*search.close_vectors(vectors, np.arange(4000) // 2000, 1, 0.98), strict=True))
    assert len(own) > 3400
    assert (abs(own - other) == 2000).all()
