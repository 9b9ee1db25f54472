/* A host for the fuzzers and the sweeps, with the extension linked in. */
#ifndef TESTS_FUZZ_HOST_H
#define TESTS_FUZZ_HOST_H

#include <sqlite3.h>

#include "base/bytes.h"

/* A new in-memory database with the extension; NULL if memory runs out. */
sqlite3 *test_connect(void);

/* Runs statements, with `blob` bound to ?1 wherever they have it. False at the first error.
 * `digest`, which may be NULL, gets a hash of every value of every row. */
bool test_run(sqlite3 *db, const char *sql, struct bytes blob, uint64_t *digest);

#endif
