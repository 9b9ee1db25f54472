# Only the two demanglers are taken from it.
LIBRARIES += -l:libiberty.a
