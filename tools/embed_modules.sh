#!/bin/sh
# Writes the C file that compiles the given sql_stdlib/ modules into the extension. Splitting them
# into objects here spares every process the reading of the whole library.
set -eu
rows() {
    list=$1
    shift
    awk -v list="$list" -f "$(dirname "$0")/embed_modules.awk" "$@" | LC_ALL=C sort
}
echo '#include "ext/library/embedded.h"'
for list in module object; do
    echo "const struct embedded_$list embedded_${list}s[] = {"
    rows "$list" "$@"
    echo '};'
    echo "const size_t embedded_${list}_count = ARRAY_COUNT(embedded_${list}s);"
done
