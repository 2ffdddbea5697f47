"""Keeping Python's cycle collector from searching a large certificate or syntax tree again and again as it grows."""

import gc

from ltlcert.base.recursion import RaisedLimit


def _set_threshold(count: int) -> None:
    # A program that has set it to 0 wants no collections.
    if gc.get_threshold()[0]:
        gc.set_threshold(count)


# The searches would take a third of the time. No code of a user's runs under this, since its garbage may be large.
seldom_collecting = RaisedLimit(lambda: gc.get_threshold()[0], _set_threshold, 1_000_000)
# Under this a user's function may run. A batch of requests is freed before the collector would look at it.
collecting_less = RaisedLimit(lambda: gc.get_threshold()[0], _set_threshold, 50_000)
