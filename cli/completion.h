/* What Tab does at the prompt. */
#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

#include "cli/database.h"

/* For the word that `line` ends in: appends to `addition` what all of its completions go on with,
 * and, if that is nothing, a listing of them to `choices`. `statement` is all that has been typed
 * of the statement: the columns of the tables that it names are offered too. */
void complete_word(sqlite3 *db, struct bytes line, struct bytes statement, struct buffer *addition,
                   struct buffer *choices);

#endif
