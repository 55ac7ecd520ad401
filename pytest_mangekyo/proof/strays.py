"""Words for an access that was out of bounds."""

from ..shader.probes.bounds import Site
from ..text import counted


def stray_text(shader: str, site: Site, keyword: str | None, times: int, index: int, length: int) -> str:
    """`keyword` is the test's name for a resource, and `index` the largest that strayed."""
    name = ".".join(filter(None, (keyword or site.path[0], *site.path[1:]))) or "an array"
    # All that does not fit 32 bits comes as their largest number too.
    signed = index - (1 << 32) if index >= 1 << 31 else index
    where = site.place or shader
    within = f" in {shader}" * (not where.startswith(shader.partition(",")[0]))
    often = f", {counted(times, 'time')} in all" * (times > 1)
    return (
        f"{where}{within} {site.verb} {name} out of bounds: at index {signed:,} of {counted(length, site.unit)}{often}"
    )
