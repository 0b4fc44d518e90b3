"""The sixteen ways in which a vote is counted."""

import numpy as np

SOURCES, NEAR, MATCHED, MATCH_RATERS, VOTERS, REACH = 8, 5, 16, 128, 64, 20
RATERS = np.array([128, 100, 100, 64, 64, 64, 64, 64])
SLOW = (0.93 ** np.arange(MATCHED)).astype(np.float32)
FAST = (0.8 ** np.arange(MATCHED)).astype(np.float32)
NEARNESS = (1 / (1 + np.arange(256) / 12)).astype(np.float32)


def table(x, default, **lanes):
    t = np.empty((len(x), 16), np.float32)
    t[:] = np.broadcast_to(default, x.shape)[:, None]
    for k, v in lanes.items():
        t[:, int(k[1:])] = v
    return t


j = np.arange(SOURCES)
RELATED_AGE = table(
    j, 0.7**j, l1=j == 0, l2=j == 0, l3=(j > 0) * 0.7**j, l4=j == 1, l5=j >= 3, l13=0.4**j
)
n = np.arange(129)
RELATED_RATERS = table(n, 1, l14=1 / (n + 2), l0=4 / np.sqrt(n + 8))
m = np.arange(9) / 8
RELATED_MINE = table(m, 1, l15=m**2)
r = np.arange(128)
RELATED_RANK = table(r, 1 / (1 + r / 64), l10=0.8**r, l11=0.95**r, l14=1, l0=1 / (1 + r / 32))
c = (np.arange(64) + 0.5) / 8
RELATED_CLOSENESS = table(c, c**0.5, l0=c, l12=c**3, l13=c**2, l14=1, l10=1)
s = 2.0 ** np.arange(65)
RELATED_STALENESS = table(s, 1, l9=1 / (1 + s / 200000))
d = np.arange(-NEAR, NEAR + 1)
near = (d != 0) / (1 + abs(d))
RELATED_OFFSET = table(
    d,
    near,
    l1=near * (d > 0),
    l2=near * (d < 0),
    l3=near * (d > 0),
    l6=abs(d) == 1,
    l7=d != 0,
    l8=near * (d > 0),
)
g = s / 2
RELATED_GAP = table(
    g, 0.3 + 0.7 / (1 + g / 3600), l7=g <= 1, l8=g > 1800, l14=1, l6=1 / (1 + g / 60)
)

d = np.arange(-REACH, REACH + 1)
near = (d != 0) / (2 + abs(d))
both = near * np.where(d > 0, 1, 0.7)
CONTINUED_OFFSET = table(
    d,
    both,
    l1=near * (d > 0),
    l2=near * (d < 0),
    l3=near * (d > 0),
    l4=near * (d < 0),
    l5=d != 0,
    l7=d != 0,
    l8=(d != 0) * 0.6 ** abs(d),
    l9=d > 0,
    l10=d != 0,
    l11=d > 0,
    l15=d <= 0,
)
CONTINUED_GAP = table(g, 1, l10=1 / (1 + g / 30), l11=g > 1800, l0=0.5 + 0.5 / (1 + g / 3600))
CONTINUED_STALENESS = table(s, 1, l12=1 / (1 + s / 100000), l13=1 / (1 + s / 2000000), l15=0)
PLAIN = table(np.zeros(1), 0, l15=1)
q = np.arange(17) / 16
like = np.clip((q - 0.25) / 0.25, 0, 1)
BY_RATING = table(q, like, l15=like * q)

_TABLES = [
    RELATED_AGE,
    RELATED_RATERS,
    RELATED_MINE,
    RELATED_RANK,
    RELATED_CLOSENESS,
    RELATED_STALENESS,
    RELATED_OFFSET,
    RELATED_GAP,
    CONTINUED_OFFSET,
    CONTINUED_GAP,
    CONTINUED_STALENESS,
    PLAIN,
    BY_RATING,
]
TABLE = np.concatenate(_TABLES)
(
    RELATED_AGE,
    RELATED_RATERS,
    RELATED_MINE,
    RELATED_RANK,
    RELATED_CLOSENESS,
    RELATED_STALENESS,
    RELATED_OFFSET,
    RELATED_GAP,
    CONTINUED_OFFSET,
    CONTINUED_GAP,
    CONTINUED_STALENESS,
    PLAIN,
    BY_RATING,
) = np.cumsum([0] + [len(t) for t in _TABLES[:-1]]).tolist()
