"""Four ratings, and the means to write them in any layout."""

import json
from datetime import UTC, datetime

ROWS = [
    ("007", "0104257", 4.5, 1583316900),
    ("7", "0104257", 1.0, 1583403300),
    ("zoë", "b/2", 3.0, 1584180900),
    ("7", "b/2", 5.0, 1585649700),
]


EXPECTED = [(user, item, rating, seconds * 1000) for user, item, rating, seconds in ROWS]


KEYS = ("user_id", "item_id", "rating", "timestamp")


HEADER = "user,item,rating,time\n"


def lines(template):
    """The rows, out of time order, each written by the template."""
    return "".join(
        template.format(
            u=u, i=i, r=r, comma=str(r).replace(".", ","), t=t, d=datetime.fromtimestamp(t, UTC)
        )
        + "\n"
        for u, i, r, t in reversed(ROWS)
    )


CLEAN = HEADER + lines("{u},{i},{r},{t}")


JSON_LINES = "".join(json.dumps(dict(zip(KEYS, row, strict=True))) + "\n" for row in ROWS)


def listed(ratings):
    rows = ratings.events[["user", "item", "rating", "time"]].tolist()
    return [(ratings.user_ids[u], ratings.item_ids[i], rating, ms) for u, i, rating, ms in rows]
