import numpy as np

from engine.arena import list_of, new_arena, open_gap, reserve


def test_lists_survive_moves_that_free_the_memory_behind_them():
    arena, size = new_arena(np.empty(0, np.int64)), 100_000
    for owner in range(80):
        reserve(arena, owner, size)
        for place in range(3):
            open_gap(arena, owner, place)[place] = 3 * owner + place + 1
    held = np.concatenate([list_of(arena, owner) for owner in range(80)])
    assert held.tolist() == list(range(1, 241))
