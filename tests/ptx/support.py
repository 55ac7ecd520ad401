from pytest_mangekyo.instruments.ptx import spec


def variant(text):
    return spec.parse(f"{text};").entries[0].variant
