"""What is done to a resource."""

from enum import Flag


class Access(Flag):
    NONE = 0
    READ = 1
    WRITE = 2
    BOTH = READ | WRITE
    #: Nothing is left as it was, which only a copy or a clear can promise.
    WHOLE = 4
    REPLACE = WRITE | WHOLE
