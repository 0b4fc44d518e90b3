"""`python -m workers` is the `seqrec` command, for child processes."""

from workers.cli import main

main()
