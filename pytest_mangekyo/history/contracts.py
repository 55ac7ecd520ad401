"""What a contract's name says."""

import re


def workload_of(contract: str) -> str:
    """Mangekyo files `stress_legacy_v1` under `stress`."""
    return re.split(r"(?:_legacy|_experimental)?_v\d", contract)[0] or contract
