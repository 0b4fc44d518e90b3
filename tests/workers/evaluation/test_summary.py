import json
import re

import numpy as np
import pytest

from engine.evaluation import Evaluation
from engine.ratings import Ratings, rating_events
from engine.scale import RatingScale
from workers.evaluation.output import as_json, print_tables
from workers.evaluation.report import as_html
from workers.evaluation.summary import summarize


@pytest.fixture(scope="module")
def summary():
    """seqrec ranks the liked targets first and the rest third; trending ranks none.

    The last of the 20 test events is the only new user's, and nobody returns after a pause.
    """
    numbers = np.arange(100)
    users = np.append(numbers[:99] % 9, 9)
    events = rating_events(users, numbers, np.where(numbers % 2, 5, 2), numbers)
    ids = [str(number) for number in numbers]
    ratings = Ratings.in_time_order(events, ids, ids, RatingScale(1, 5))
    asked = numbers[80:]
    ours = np.array([[item, 0, 1] if item % 2 else [0, 1, item] for item in asked])
    lists = {"seqrec": ours, "trending": np.tile([0, 1, -1], (20, 1))}
    evaluation = Evaluation(asked, lists, {"seqrec": np.full(20, 4, np.float32)})
    return summarize(ratings, evaluation, top_n=2)


def test_json_has_the_figures_of_each_segment(summary):
    document = json.loads(as_json(summary), parse_constant=pytest.fail)
    assert document["events"] == 20
    assert document["models"] == {
        "seqrec": pytest.approx(
            {"hr@2": 0.5, "ndcg@2": 0.5, "mrr": 2 / 3, "coverage": 0.12, "mae": 1.5}
        ),
        "trending": {"hr@2": 0, "ndcg@2": 0, "mrr": 0, "coverage": 0.02},
    }
    liked = document["segments"]["liked"]
    assert (liked["events"], liked["models"]["seqrec"]["ndcg@2"]) == (10, 1)
    assert liked["ndcg_gain_over_trending"] == {"value": 1, "margin": 0}
    assert document["segments"]["all"]["margins"]["seqrec"]["hr@2"] > 0


def test_json_stays_valid_for_a_segment_of_one_user_or_none(summary):
    segments = json.loads(as_json(summary), parse_constant=pytest.fail)["segments"]
    assert segments["new_users"]["margins"]["seqrec"]["hr@2"] is None
    assert segments["returning_users"] == {
        "events": 0,
        "users": 0,
        "models": {},
        "margins": {},
        "ndcg_gain_over_trending": None,
    }


def test_tables_claim_a_lead_only_where_the_interval_shows_it(summary, capsys):
    print_tables(summary)
    everything, _, new, returning = capsys.readouterr().out.split("\n\n")[1:5]
    assert re.search(r"seqrec +0\.500±\S+ +0\.500±\S+ +0\.667±\S+ +0\.120±\S+ +1\.500±", everything)
    assert "seqrec is ahead of trending" in everything
    assert "cannot be told apart" in new
    assert "no such event" in returning


def test_the_report_is_self_contained_and_escapes_the_file_name(summary):
    page = as_html(summary, "<script>alert(1)</script>.csv")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith("data:") for link in links)
    assert sum(link.startswith("data:image/svg+xml") for link in links) == 2
    assert "0.667±" in page
