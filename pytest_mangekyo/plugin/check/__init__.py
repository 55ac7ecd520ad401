"""pytest's side of `mangekyo check`."""
