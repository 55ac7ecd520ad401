"""`mangekyo check`: its levels, its rules, the reference scores, and a verdict for each card."""
