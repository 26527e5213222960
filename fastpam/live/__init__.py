"""Detection on audio as it is recorded: a pipe, a sound card, or a folder that is filling."""
