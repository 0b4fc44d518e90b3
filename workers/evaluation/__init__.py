"""What `seqrec evaluate` shows: a table, JSON and an HTML report of one summary."""
