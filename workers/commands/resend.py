"""seqrec resend-dead-letters"""

from workers.settings import Settings


def resend_dead_letters(settings: Settings) -> None:
    """Send dead-lettered ratings again, each with its first time, once the cause is fixed."""
    from streams.dead_letters import resend

    sent, left = resend(settings, f"{settings.key_prefix}.resend")
    print(f"Sent {sent:,} ratings again. Any that are still bad come back as new dead letters.")
    if left:
        print(f"Left out {left:,} that were catalog entries, or too large to be kept whole.")
