#!/bin/sh
# Prints the programs and headers that the build needs and cannot find. CC and PYTHON name those two.
for program in "${CC%% *}" "$PYTHON" protoc-c nm; do
    command -v "$program" >/dev/null || echo "$program"
done
command -v "${CC%% *}" >/dev/null || exit 0
for header in "$@"; do
    echo "#include <$header>" | $CC -DPCRE2_CODE_UNIT_WIDTH=8 -E - >/dev/null 2>&1 || echo "$header"
done
