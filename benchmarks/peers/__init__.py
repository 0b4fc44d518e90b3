"""The models that seqrec is compared with, each tuned for each data set."""
