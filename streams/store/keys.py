"""Every Redis key. docs/architecture.md describes what each one holds."""

FORMAT = 2
# Users are spread over a fixed number of shards, which workers share out among themselves.
SHARDS = 32


class Keys:
    """A name that ends in a colon is completed by a number. Scripts see these as `KEY`."""

    def __init__(self, prefix: str) -> None:
        self.meta = f"{prefix}:meta"
        self.offsets = f"{prefix}:offsets"
        self.feed = f"{prefix}:feed"
        self.user_numbers = f"{prefix}:user-numbers"
        self.user_ids = f"{prefix}:user-ids"
        self.item_numbers = f"{prefix}:item-numbers"
        self.item_ids = f"{prefix}:item-ids"
        self.catalog = f"{prefix}:catalog"
        self.sequence = f"{prefix}:sequence:"
        self.forgotten = f"{prefix}:forgotten"
        self.ahead = f"{prefix}:ahead"
        self.due = f"{prefix}:due:"
        self.sending = f"{prefix}:sending:"
        self.lists = f"{prefix}:lists:"
        self.trending = f"{prefix}:trending"
        self.quality = f"{prefix}:quality:"
        self.versions = f"{prefix}:versions"
        self.weights = f"{prefix}:weights:"
        self.upload = f"{prefix}:upload:"
        self.trainer_lock = f"{prefix}:trainer-lock"
        self.dead_letters = f"{prefix}:dead-letters"
        self.workers = f"{prefix}:workers"
