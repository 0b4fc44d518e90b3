"""The public data sets read whole, with no flags."""

import pytest

from workers.files import items_beside, read_items, read_ratings


@pytest.mark.parametrize(
    ("file", "sizes", "scale"),
    [
        ("ml-100k/u.data", (100_000, 943, 1682), (1, 5)),
        ("ml-1m-half/ratings.dat.gz", (487_650, 2999, 3615), (1, 5)),
        ("movietweetings/ratings.dat", (141_695, 21_081, 12_611), (0, 10)),
        ("amazon-toys/rating.txt", (167_597, 19_412, 11_924), (1, 5)),
        ("epinions/ratings_data.txt", (664_824, 40_163, 139_738), (1, 5)),
    ],
)
def test_ratings(data_dir, file, sizes, scale):
    ratings = read_ratings(data_dir / file)
    assert (len(ratings.events), len(ratings.user_ids), len(ratings.item_ids)) == sizes
    assert ratings.scale == scale


@pytest.mark.parametrize(
    ("folder", "count"), [("ml-100k", 1682), ("ml-1m-half", 3883), ("movietweetings", 12_611)]
)
def test_titles(data_dir, folder, count):
    items = read_items(items_beside(data_dir / folder / "ratings"))
    assert len(items) == count
    assert any("Misérables" in item.title and "Drama" in item.categories for item in items)
