"""Twenty minutes of every kind of event over fixed users and items, with memory each minute."""

import random
import sys
import time

import msgspec

from benchmarks.bench import bench, report, send, settle
from engine.simulation import simulate_shop
from streams.messages import Item, Rating
from streams.outbox import Outbox, Record
from workers.sending import Sender

RATE = 300
TYPES = {"rating": 800, "view": 100, "purchase": 50, "unrate": 48, "forget_user": 0.2, "bad": 2}


def main(minutes: int) -> None:
    ratings, chance = simulate_shop(30_000).ratings, random.Random(0)
    pairs = [
        (ratings.user_ids[user], ratings.item_ids[item])
        for user, item in ratings.events[["user", "item"]].tolist()
    ]
    with bench() as on, on.deployment(ratings) as stack:
        stack.settings.train_every = 180
        stack.start("stream", "train")
        send(stack, ratings)
        settle(stack)
        outbox, sender, started = Outbox(stack.settings), Sender(stack.settings), time.monotonic()
        for tick in range(1, minutes * 600 + 1):
            kinds = chance.choices(list(TYPES), list(TYPES.values()), k=RATE // 10)
            events = (Rating(*chance.choice(pairs), chance.randint(1, 5), type=k) for k in kinds)
            records = (Record(None, msgspec.json.encode(event)) for event in events)
            outbox.send(stack.settings.ratings_topic, records)
            if tick % 50 == 0:
                sender.send_items([Item(chance.choice(pairs)[1], available=chance.random() < 0.7)])
            if tick % 600 == 0:
                stack.supervise()
                status = stack.status()
                worker, redis = status.workers[0].memory_bytes, status.redis_memory_bytes
                report(
                    f"Minute {tick // 600}",
                    f"worker {worker / 1e6:.0f} MB, Redis {redis / 1e6:.1f} MB",
                    f"model {status.model_version}",
                )
            time.sleep(max(started + tick / 10 - time.monotonic(), 0))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
