"""Redis, which is the record of everything. Only this package knows what is stored how."""

from streams.config import RedisConfig
from streams.store.activity import Activity
from streams.store.connection import Connection
from streams.store.inbox import Inbox
from streams.store.lists import Lists
from streams.store.models import Models
from streams.store.sequences import Sequences


class Store:
    """Several threads may use one store at once."""

    def __init__(self, config: RedisConfig) -> None:
        connection = Connection(config)
        self.inbox = Inbox(connection)
        self.sequences = Sequences(connection)
        self.lists = Lists(connection)
        self.models = Models(connection)
        self.activity = Activity(connection)
