from pytest_mangekyo.measure.schedule import Schedule


def counted(job, part="", **schedule):
    """The job's result, and its counts."""
    result = job._measure(Schedule(is_scored=True, **schedule))
    return result, result._measurement.counts[part]
