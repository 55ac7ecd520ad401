"""Finding, naming, choosing, locking and driving devices, from pytest's side of the process boundary."""
