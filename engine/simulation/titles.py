"""Invented titles. Works on one shelf share a genre and a place, so that a taste can be seen."""

from engine.simulation.catalog import WORKS_PER_SHELF, Catalog

GENRES = (
    "Mystery", "Fantasy", "Science Fiction", "Romance", "History", "Thriller", "Travel", "Horror",
    "Adventure", "Poetry", "Humor", "Biography",
)  # fmt: skip
# The two lengths share no factor, so a shelf never repeats a pair.
ADJECTIVES = (
    "Silent", "Amber", "Last", "Hollow", "Winter", "Crooked", "Hidden", "Iron", "Drowned", "Paper",
    "Restless", "Golden", "Borrowed", "Midnight", "Wild", "Forgotten", "Glass", "Distant", "Salt",
    "Burning", "Second", "Painted", "Northern",
)  # fmt: skip
NOUNS = (
    "Harbor", "Orchard", "Lantern", "Atlas", "Clockmaker", "Bridge", "Letters", "Crown", "Tide",
    "Garden", "Ferry", "Archive", "Fox", "Tower", "Compass", "Widow", "Road", "Bells", "Feast",
    "Heir", "Signal", "River", "Mask", "Station", "Choir", "Key", "Voyage", "Mill", "Comet",
)  # fmt: skip
SYLLABLES = (
    "bel", "cor", "dun", "fen", "gal", "har", "is", "kel", "lor", "mar", "nor", "os", "pel", "ran",
    "sel", "tor", "ul", "ven", "wyn",
)  # fmt: skip


def describe_items(catalog: Catalog) -> list[tuple[str, list[str]]]:
    """The title and the categories of each item."""
    described = []
    for work, volumes in enumerate(catalog.volumes.tolist()):
        shelf = work // WORKS_PER_SHELF
        name = f"The {ADJECTIVES[work % len(ADJECTIVES)]} {NOUNS[work % len(NOUNS)]}"
        title, genre = f"{name} of {_place(shelf)}", GENRES[shelf % len(GENRES)]
        if volumes == 1:
            described.append((title, [genre]))
        else:
            described += [(f"{title}, Book {n + 1}", [genre, "Series"]) for n in range(volumes)]
    return described


def _place(shelf: int) -> str:
    """The shelf's number, spelled with syllables for digits. Each digit shifts the next."""
    name, digit = "", 0
    while shelf or len(name) < 4:
        shelf, rest = divmod(shelf, len(SYLLABLES))
        digit = (7 * digit + rest + 3) % len(SYLLABLES)
        name += SYLLABLES[digit]
    return name.capitalize()
