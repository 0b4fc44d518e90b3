"""The one error that is shown to people as it is."""


class SeqrecError(Exception):
    """Something that a user can mend. The message names the cause and what to do next."""
