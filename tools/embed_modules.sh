#!/bin/sh
# Writes the C file that compiles the given sql_stdlib/ modules into the extension.
set -eu
echo '#include "ext/library/embedded.h"'
echo 'const struct embedded_module embedded_modules[] = {'
for file in "$@"; do
    echo "{\"$(echo "$file" | sed -e 's|^sql_stdlib/||' -e 's|\.sql$||' -e 's|/|.|g')\","
    sed -e 's/[\\"?]/\\&/g' -e 's/^/"/' -e 's/$/\\n"/' "$file"
    echo '},'
done
echo '{0}};'
