"""The least that a Kafka program can do, for seqrec to be measured against."""
