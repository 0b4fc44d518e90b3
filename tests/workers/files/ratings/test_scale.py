"""The scale that a file is on, and ratings that lie outside it."""

import pytest

from engine.errors import SeqrecError
from engine.scale import RatingScale


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 7] * 50, (1, 7)),
        ([0.1, 0.9] * 50, (0.1, 0.9)),
        ([4, 5] * 50, (1, 5)),
        ([1] * 100, (0, 1)),
        ([5] * 199 + [1], (1, 5)),
        ([2, 3, 4, 5, 9], (1, 10)),
        ([3], (1, 5)),
        ([6, 8], (1, 10)),
        ([-1, 1], (-1, 1)),
        ([500], (0, 500)),
    ],
)
def test_the_scale_comes_from_the_file(read, values, scale):
    assert read("".join(f"u,{n},{value}\n" for n, value in enumerate(values))).scale == scale


def test_a_given_scale_is_kept_or_refuses_the_file(read):
    assert read("u,i,0.1\nu,j,0.7\n", RatingScale(0.1, 0.7)).scale == (0.1, 0.7)
    with pytest.raises(
        SeqrecError, match=r"from 0 to 9, outside the scale 0:5.*--rating-scale 0:10"
    ):
        read("u,i,0\nu,j,9\n", RatingScale(0, 5))


def five_stars(count):
    return "".join(f"u,{n},{1 + n % 5}\n" for n in range(count))


@pytest.mark.parametrize(
    ("row", "count"),
    [("v,i,55", 200), ("v,i,-99", 5), ("v,i,9", 200), ("v,i,-1", 200), ("Export, May 4, 2020", 5)],
)
def test_a_stray_rating_is_refused_or_skipped_but_never_the_scale(read, capsys, row, count):
    content, scale = f"{row}\n{five_stars(count)}", RatingScale(1, 5)
    with pytest.raises(SeqrecError, match=r"on line 1 is far outside 1:5.*--rating-scale 1:5"):
        read(content)
    with pytest.raises(SeqrecError, match="outside the scale 1:5, as on line 1"):
        read(content, scale)
    ratings = read(content, scale, skip_strays=True)
    assert (len(ratings.events), ratings.user_ids, ratings.scale) == (count, ["u"], scale)
    assert f"skipped 1 of {count + 1} rows:\n  line 1: " in capsys.readouterr().err


def test_only_a_few_ratings_are_skipped_as_strays(read):
    with pytest.raises(SeqrecError, match="outside the scale 1:4"):
        read(five_stars(20), RatingScale(1, 4), skip_strays=True)
    assert (
        len(read("u,i,0.1\nu,j,0.7\nu,k,9\n", RatingScale(0.1, 0.7), skip_strays=True).events) == 2
    )
