"""The pause of the cycle collector under which a large certificate is made or read."""

from ltlcert.base.collecting import seldom_collecting

__all__ = ["seldom_collecting"]
