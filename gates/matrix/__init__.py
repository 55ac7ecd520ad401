"""The peaks of the units that multiply matrices and vectors."""
