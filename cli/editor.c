#include "cli/editor.h"

#include <errno.h>
#include <histedit.h>

#include "base/folder.h"
#include "base/os.h"
#include "cli/completion.h"
#include "cli/system.h"

enum {
    HISTORY_SIZE = 1000
};

/* clang-format off */
#define LIBEDIT_FUNCTIONS(F) \
    F(el_init) F(el_end) F(el_get) F(el_set) F(el_gets) F(el_line) F(el_insertstr) F(el_source) \
    F(history_init) F(history_end) F(history)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here. */
#define LIBEDIT_MEMBER(name) __typeof__(name) *name;

static struct { LIBEDIT_FUNCTIONS(LIBEDIT_MEMBER) } libedit;

struct editor {
    sqlite3 *db;
    struct output *output;
    const struct buffer *typed;
    EditLine *line_editor; /* NULL without libedit */
    History *history;
    struct buffer history_path; /* empty if it is not kept */
    bool was_dropped;
};

static bool open_libedit(void) {
    /* Debian's, other Linuxes' and macOS's. */
    static const char *const names[] = {"libedit.so.2", "libedit.so.0", "/usr/lib/libedit.3.dylib"};
#define LIBEDIT_NAME(name) #name "\0"
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (os_find_functions(names[i], LIBEDIT_FUNCTIONS(LIBEDIT_NAME), &libedit))
            return true;
    return false;
}

static struct editor *editor_of(EditLine *line_editor) {
    void *editor;
    libedit.el_get(line_editor, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *prompt_after(const struct buffer *typed) {
    return typed->size ? "... " : "> ";
}

static const char *prompt_text(EditLine *line_editor) {
    return prompt_after(editor_of(line_editor)->typed);
}

static unsigned char complete(EditLine *line_editor, int key) {
    (void)key;
    struct editor *editor = editor_of(line_editor);
    const LineInfo *line = libedit.el_line(line_editor);
    struct bytes before = {line->buffer, (size_t)(line->cursor - line->buffer)};
    if (!bytes_trim(before).size)
        return libedit.el_insertstr(line_editor, "  ") == 0 ? CC_REFRESH : CC_ERROR;
    struct buffer statement = {0};
    struct buffer addition = {0};
    struct buffer choices = {0};
    buffer_append(&statement, buffer_bytes(editor->typed));
    buffer_append(&statement,
                  (struct bytes){line->buffer, (size_t)(line->lastchar - line->buffer)});
    complete_word(editor->db, before, buffer_bytes(&statement), &addition, &choices);
    unsigned char outcome = CC_ERROR;
    if (addition.size && libedit.el_insertstr(line_editor, buffer_text(&addition)) == 0) {
        outcome = CC_REFRESH;
    } else if (choices.size) {
        output_message(editor->output, "\n%s", buffer_text(&choices));
        outcome = CC_REDISPLAY;
    }
    buffer_free(&statement);
    buffer_free(&addition);
    buffer_free(&choices);
    return outcome;
}

static unsigned char drop_line(EditLine *line_editor, int key) {
    (void)key;
    editor_of(line_editor)->was_dropped = true;
    return CC_EOF;
}

static void load_history(struct editor *editor) {
    if (!os_read_variable("PERFETTO_SQL_HISTORY", &editor->history_path) &&
        os_read_variable(PATH_HOME_VARIABLE, &editor->history_path))
        buffer_append_text(&editor->history_path, "/.perfetto_sql_history");
    HistEvent event;
    libedit.history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    libedit.history(editor->history, &event, H_SETUNIQUE, 1);
    if (editor->history_path.size)
        libedit.history(editor->history, &event, H_LOAD, buffer_text(&editor->history_path));
}

static void bind_keys(struct editor *editor) {
    EditLine *line_editor = editor->line_editor;
    libedit.el_set(line_editor, EL_CLIENTDATA, editor);
    libedit.el_set(line_editor, EL_EDITOR, "emacs");
    libedit.el_set(line_editor, EL_PROMPT, prompt_text);
    libedit.el_set(line_editor, EL_HIST, libedit.history, editor->history);
    libedit.el_set(line_editor, EL_ADDFN, "complete", "Complete a name", complete);
    libedit.el_set(line_editor, EL_BIND, "^I", "complete", NULL);
    libedit.el_set(line_editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    /* While a line is edited Ctrl-C is a key: a signal just before the wait for one would be lost.
     */
    libedit.el_set(line_editor, EL_SETTY, "-d", "-intr", NULL);
    libedit.el_set(line_editor, EL_ADDFN, "drop-line", "Drop what was typed", drop_line);
    libedit.el_set(line_editor, EL_BIND, "^C", "drop-line", NULL);
    libedit.el_source(line_editor, NULL);
}

struct editor *editor_open(sqlite3 *db, struct output *output) {
    struct editor *editor = mem_alloc(1, sizeof *editor);
    if (!editor)
        return NULL;
    *editor = (struct editor){db, output};
    if (!open_libedit()) {
        output_message(output, "There is no libedit here, so Tab completes nothing.");
        return editor;
    }
    editor->history = libedit.history_init();
    editor->line_editor = libedit.el_init("perfetto-sql", stdin, stdout, stderr);
    if (!editor->history || !editor->line_editor) {
        editor_close(editor);
        return NULL;
    }
    load_history(editor);
    bind_keys(editor);
    return editor;
}

void editor_close(struct editor *editor) {
    if (editor->line_editor)
        libedit.el_end(editor->line_editor);
    if (editor->history)
        libedit.history_end(editor->history);
    buffer_free(&editor->history_path);
    mem_free(editor);
}

static enum editor_outcome read_plainly(struct buffer *typed) {
    size_t before = typed->size;
    write_all(OS_STDERR, bytes_of(os_is_terminal(OS_STDIN) ? prompt_after(typed) : ""));
    for (char c = 0; c != '\n'; buffer_append_char(typed, c)) {
        int64_t count = system_read(OS_STDIN, &c, 1);
        if (count < 0 && errno == EINTR)
            return EDITOR_DROPPED;
        if (count <= 0)
            return typed->size > before ? EDITOR_LINE : EDITOR_ENDED;
    }
    return EDITOR_LINE;
}

enum editor_outcome editor_read(struct editor *editor, struct buffer *typed) {
    if (!editor->line_editor)
        return read_plainly(typed);
    editor->typed = typed;
    editor->was_dropped = false;
    libedit.el_set(editor->line_editor, EL_PREP_TERM, 1);
    int size;
    const char *line = libedit.el_gets(editor->line_editor, &size);
    if (!line)
        return editor->was_dropped || (size < 0 && errno == EINTR) ? EDITOR_DROPPED : EDITOR_ENDED;
    buffer_append_text(typed, line);
    return EDITOR_LINE;
}

void editor_remember(struct editor *editor, const char *text) {
    HistEvent event;
    if (editor->history)
        libedit.history(editor->history, &event, H_ENTER, text);
    if (editor->history_path.size)
        libedit.history(editor->history, &event, H_SAVE, buffer_text(&editor->history_path));
}
