"""The types of which a legacy tag records too little to settle their layout."""

from mbsnap.values.wire import WireType

# A struct in a legacy set or map, whose tag does not say which struct it is.
UNNAMED_STRUCT = WireType("StructProperty")
# A byte without an enum. In a legacy container, a byte with an enum is recorded so too.
PLAIN_BYTE = WireType("ByteProperty")
