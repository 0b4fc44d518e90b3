import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.neighbors import WINDOW
from tests.engine.logs import NOW, in_turn, recommender_of

steps = st.tuples(st.integers(0, 11), st.sampled_from([1, 2, 2.5, 4, 5]))
crowds = st.lists(st.lists(steps, unique_by=lambda step: step[0]), min_size=2, max_size=8)


def table_lcs(left, right, delta):
    table = np.zeros((len(left) + 1, len(right) + 1), int)
    for i, (item, rating) in enumerate(left):
        for j, (other, theirs) in enumerate(right):
            match = item == other and abs(rating - theirs) <= delta
            table[i + 1, j + 1] = (
                table[i, j] + 1 if match else max(table[i, j + 1], table[i + 1, j])
            )
    return table[-1, -1]


def by_table(sequences, delta):
    mine = sequences[0]
    return {
        user: common**2 / (len(mine) * len(theirs))
        for user, theirs in enumerate(sequences)
        if user and (common := table_lcs(mine, theirs, delta))
    }


def neighbors_of_first(sequences, **settings):
    lists = recommender_of(in_turn(*sequences), **settings).rank([0], 1, NOW)
    assert (np.diff(lists.similarities[0]) <= 0).all()
    pairs = zip(lists.neighbors[0].tolist(), lists.similarities[0].tolist(), strict=True)
    return {user: similarity for user, similarity in pairs if user >= 0}


def long_sequences(count):
    rng = np.random.default_rng(0)
    orders = (np.argsort(np.arange(150) + rng.normal(0, 20, 150)) for _ in range(count))
    return [[(int(item), int(rng.integers(1, 6))) for item in order[:120]] for order in orders]


@pytest.mark.parametrize(("delta", "similarity"), [(0, 0.08), (1, 0.33)])
def test_the_papers_example(delta, similarity):
    sequences = [[(1, 3), (2, 4), (3, 5)], [(1, 3), (4, 2), (3, 4), (5, 1)]]
    assert round(neighbors_of_first(sequences, lcs_delta=delta)[1], 2) == similarity


@given(crowds, st.sampled_from([0, 0.5, 1, 5]), st.booleans())
def test_similarity_is_that_of_the_textbook_table(sequences, delta, exact):
    found = neighbors_of_first(sequences, lcs_delta=delta, exact_neighbors=exact)
    assert found == pytest.approx(by_table(sequences, delta))


def test_exact_mode_compares_whole_histories_and_the_default_their_ends():
    sequences = long_sequences(8)
    ends = [sequence[-WINDOW:] for sequence in sequences]
    whole = neighbors_of_first(sequences, exact_neighbors=True)
    assert whole == pytest.approx(by_table(sequences, 1))
    assert neighbors_of_first(sequences) == pytest.approx(by_table(ends, 1))


def test_exact_mode_reads_every_rater():
    sequences = [[0, 1], [0, 1], *([0, 2, 3] for _ in range(3000)), *([1, 4] for _ in range(3000))]
    assert neighbors_of_first(sequences, exact_neighbors=True)[1] == 1
    assert 1 not in neighbors_of_first(sequences)


def test_the_set_is_the_twenty_most_similar():
    sequences = [[0], *([0, *range(1, 1 + extra)] for extra in range(50))]
    assert list(neighbors_of_first(sequences)) == list(range(1, 21))


@given(crowds)
def test_in_catalog_order_it_is_the_lcs_of_sequences_sorted_by_item(sequences):
    found = neighbors_of_first(sequences, sequence_order="catalog")
    assert found == pytest.approx(by_table([sorted(sequence) for sequence in sequences], 1))


def test_ratings_a_delta_apart_match_though_float32_rounds_them():
    sequences = [[(0, 0.7)], [(0, 0.9)], [(0, 0.5)], [(0, 0.91)]]
    assert neighbors_of_first(sequences, rating_scale="0:1") == {1: 1, 2: 1}


@given(crowds, st.booleans())
def test_pearson_is_the_correlation_over_co_rated_items(sequences, exact):
    expected, mine = {}, dict(sequences[0])
    for user, sequence in enumerate(sequences[1:], 1):
        pairs = np.array([(mine[item], rating) for item, rating in sequence if item in mine])
        if len(pairs) and pairs.std(axis=0).all() and np.corrcoef(pairs.T)[0, 1] > 1e-9:
            expected[user] = np.corrcoef(pairs.T)[0, 1]
    found = neighbors_of_first(sequences, similarity="pearson", exact_neighbors=exact)
    assert found == pytest.approx(expected, rel=1e-5)
