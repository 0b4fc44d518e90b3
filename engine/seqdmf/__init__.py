"""SeqDMF: deep matrix factorization, with users pulled toward their LCS neighbors."""
