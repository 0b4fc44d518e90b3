"""Workers that die, freeze, join and leave."""

import os
import signal
import time

import psutil

from tests.faults.trial import Trial
from tests.service import eventually, item_ids, rating

STEPS = [
    ("before", "streams.store.inbox:Inbox.write_events"),  # fetched, not stored
    ("after", "streams.store.inbox:Inbox.write_events"),  # stored, offset not committed to Kafka
    ("after", "streams.turns:Turns.clearance"),  # ranked, list not published
    ("before", "streams.store.lists:Lists.confirm"),  # published, not stored, user still due
]


def test_a_worker_killed_in_mid_stream_and_restarted_loses_nothing(trial):
    worker = trial.service.start()
    trial.service.joined()
    trial.flow()
    trial.wait_for_lists()
    time.sleep(trial.chance.random())
    worker.kill()
    trial.service.start()
    trial.verify()


def test_a_kill_at_each_step_loses_nothing(trial):
    trial.service.start()
    trial.flow()
    for when, step in STEPS:
        doomed = trial.service.start_interrupted("SIGKILL", when, step, trial.chance.randint(1, 5))
        doomed.wait(120)
        assert doomed.returncode == -signal.SIGKILL
    trial.verify()


def test_workers_join_and_leave(trial):
    service = trial.service
    first = service.start()
    trial.flow()
    second, _ = service.start(), service.start()
    service.joined(3)
    for count, worker in [(2, first), (1, second)]:
        worker.stop()
        assert worker.returncode == 0
        service.joined(count)
        trial.wait_for_lists()
    trial.verify()


def wait_until_frozen(worker):
    eventually(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_STOPPED)


def test_a_worker_frozen_with_a_batch_in_hand_cannot_store_it_again(trial):
    service = trial.service
    # At its first batch, when it has no list in hand. That case is the next test's.
    frozen = service.start_interrupted("SIGSTOP", *STEPS[0], 1)
    trial.flow()
    wait_until_frozen(frozen)
    service.start()
    trial.wait_for_lists()
    os.kill(frozen.pid, signal.SIGCONT)
    service.joined(2)
    trial.verify()


def test_a_frozen_workers_old_list_does_not_stay_last(service):
    service.send(*(rating("other", f"i{n}", at=n) for n in range(12)), rating("u", "i0", at=20))
    service.send(rating("gone", "i0", at=20))
    frozen = service.start_interrupted("SIGSTOP", *STEPS[2], 1, session_timeout=2)
    wait_until_frozen(frozen)
    service.start()
    service.send(*(rating("u", f"i{n}", at=20 + n) for n in range(1, 9)))
    service.send({"user_id": "gone", "type": "forget_user"})
    service.settle()
    before = service.all_lists()

    os.kill(frozen.pid, signal.SIGCONT)
    eventually(lambda: service.all_lists() != before)  # the old lists do arrive

    def mended():
        last = service.lists()
        assert last.keys() == {"u", "other"}
        assert sorted(item_ids(last["u"])) == ["i10", "i11", "i9"]
        return all(last[user]["revision"] >= before[user][-1]["revision"] for user in last)

    eventually(mended)


def test_a_worker_that_the_feed_has_left_behind_reloads(deploy, ratings, seed):
    service = deploy(feed_size=50)
    trial = Trial(service, ratings, seed)
    behind, _ = service.start(), service.start()
    service.joined(2)
    os.kill(behind.pid, signal.SIGSTOP)
    for _ in range(3):
        trial.send(600)
        service.settle()
    os.kill(behind.pid, signal.SIGCONT)
    service.joined(2)
    trial.verify()
    assert "reloading" in behind.log.read_text()


def test_a_failure_in_the_agent_ends_the_worker_and_skips_nothing(trial):
    failing = trial.service.start_interrupted("raise", *STEPS[0], 2)
    trial.flow()
    failing.wait(120)
    assert failing.returncode == 1
    trial.service.start()
    trial.verify()
