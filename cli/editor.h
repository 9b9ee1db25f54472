/* Reads the prompt's lines. libedit, which is opened here if the system has it, gives editing,
 * history and completion. Without it lines are read as they come, and a Windows console edits them
 * itself. */
#ifndef CLI_EDITOR_H
#define CLI_EDITOR_H

#include "cli/database.h"

struct editor;

enum editor_outcome {
    EDITOR_LINE,
    EDITOR_DROPPED, /* by Ctrl-C */
    EDITOR_ENDED,
};

/* NULL if memory ran out. */
MUST_CHECK struct editor *editor_open(sqlite3 *db, struct output *output);
void editor_close(struct editor *editor);

/* Appends a line to `typed`, which holds the lines so far of a statement. */
enum editor_outcome editor_read(struct editor *editor, struct buffer *typed);

void editor_remember(struct editor *editor, const char *text);

#endif
