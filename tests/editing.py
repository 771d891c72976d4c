"""Making a wrong answer from a right one, by changing a few characters as a bug would."""

import inspect


def edited(function, *changes):
    """The function with each old text, which must occur once, replaced by the new text after it."""
    source = inspect.getsource(function)
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    exec(source, names := dict(function.__globals__))
    return names[function.__name__]
