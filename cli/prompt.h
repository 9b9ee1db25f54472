/* The interactive prompt. */
#ifndef CLI_PROMPT_H
#define CLI_PROMPT_H

#include "cli/database.h"

/* Until the user leaves. */
MUST_CHECK bool prompt_run(sqlite3 *db, struct printer *printer, struct error *error);

#endif
