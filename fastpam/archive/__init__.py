"""Detection over many files: what to analyse, in which spans, on which threads or workers."""
