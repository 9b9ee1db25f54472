#include "cli/prompt.h"

#include <errno.h>
#include <histedit.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os.h"
#include "base/units.h"
#include "cli/completion.h"

enum {
    HISTORY_SIZE = 1000,
    DEFAULT_ROWS = 100,
};

static const char help[] =
    "Type PerfettoSQL. It runs at a semicolon, or at an empty line.\n"
    "Tab completes a name. Ctrl-C stops a query, or drops what was typed.\n\n"
    ".overview        What this trace holds, and where to look\n"
    ".tables [WORD]   The tables whose name or description has that word\n"
    ".schema NAME     The columns or arguments of a table, function or macro\n"
    ".read FILE       Run a script\n"
    ".format FORMAT   " FORMAT_NAMES "\n"
    ".rows N          How many rows a table shows; 0 for all\n"
    ".quit            Leave, as Ctrl-D does\n";

struct prompt {
    sqlite3 *db;
    struct printer *printer;
    History *history;
    struct buffer history_path; /* empty if it is not kept */
    struct buffer typed;        /* the lines so far of a statement */
    bool has_ended, was_dropped;
};

static void interrupt(int signal) {
    (void)signal;
    database_interrupt();
}

static struct prompt *prompt_of(EditLine *editor) {
    void *prompt;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static const char *prompt_text(EditLine *editor) {
    return prompt_of(editor)->typed.size ? "... " : "> ";
}

static unsigned char complete(EditLine *editor, int key) {
    (void)key;
    struct prompt *prompt = prompt_of(editor);
    const LineInfo *line = el_line(editor);
    struct bytes before = {line->buffer, (size_t)(line->cursor - line->buffer)};
    if (!bytes_trim(before).size)
        return el_insertstr(editor, "  ") == 0 ? CC_REFRESH : CC_ERROR;
    struct buffer statement = {0};
    struct buffer addition = {0};
    struct buffer choices = {0};
    buffer_append(&statement, buffer_bytes(&prompt->typed));
    buffer_append(&statement,
                  (struct bytes){line->buffer, (size_t)(line->lastchar - line->buffer)});
    complete_word(prompt->db, before, buffer_bytes(&statement), &addition, &choices);
    unsigned char outcome = CC_ERROR;
    if (addition.size && el_insertstr(editor, buffer_text(&addition)) == 0) {
        outcome = CC_REFRESH;
    } else if (choices.size) {
        output_message(&prompt->printer->output, "\n%s", buffer_text(&choices));
        outcome = CC_REDISPLAY;
    }
    buffer_free(&statement);
    buffer_free(&addition);
    buffer_free(&choices);
    return outcome;
}

static unsigned char drop_line(EditLine *editor, int key) {
    (void)key;
    prompt_of(editor)->was_dropped = true;
    return CC_EOF;
}

static bool run_file(struct prompt *prompt, const char *path, struct error *error) {
    struct buffer script = {0};
    bool ok = read_file(path, &script, error) &&
              database_run_script(prompt->db, buffer_bytes(&script), prompt->printer, error);
    buffer_free(&script);
    return ok;
}

/* `argument` is NUL-terminated. */
static void run_command(struct prompt *prompt, struct bytes name, struct bytes argument,
                        struct error *error) {
    static const char tables[] =
        "SELECT name, module FROM perfetto_catalog WHERE kind NOT IN ('function', 'macro') "
        "AND instr(lower(name || ' ' || description), lower(%Q)) ORDER BY name";
    static const char columns[] =
        "SELECT name, type, description FROM perfetto_columns WHERE object = %Q "
        "UNION ALL SELECT name, type, '' FROM pragma_table_info(%Q, 'temp')";
    struct printer *printer = prompt->printer;
    sqlite3 *db = prompt->db;
    int64_t rows;
    if (bytes_is(name, ".quit") || bytes_is(name, ".q") || bytes_is(name, ".exit"))
        prompt->has_ended = true;
    else if (bytes_is(name, ".help"))
        buffer_append_text(&printer->output.pending, help);
    else if (bytes_is(name, ".overview"))
        database_print(database_prepare(db, error, "SELECT * FROM trace_overview"), printer, error);
    else if (bytes_is(name, ".tables"))
        database_print(database_prepare(db, error, tables, argument.data), printer, error);
    else if (bytes_is(name, ".schema") && argument.size)
        database_print(database_prepare(db, error, columns, argument.data, argument.data), printer,
                       error);
    else if (bytes_is(name, ".read") && argument.size)
        run_file(prompt, argument.data, error);
    else if (bytes_is(name, ".format") && result_format_named(argument.data) != FORMAT_COUNT)
        printer->format = result_format_named(argument.data);
    else if (bytes_is(name, ".rows") && bytes_to_int(argument, &rows) && rows >= 0)
        printer->most_rows = (size_t)rows;
    else
        error_set(error, "that is no command, or its argument is wrong; see .help");
}

static void remember(struct prompt *prompt, const char *text) {
    HistEvent event;
    history(prompt->history, &event, H_ENTER, text);
    if (prompt->history_path.size)
        history(prompt->history, &event, H_SAVE, buffer_text(&prompt->history_path));
}

static void run_typed(struct prompt *prompt) {
    struct output *output = &prompt->printer->output;
    char *text = bytes_copy(bytes_trim(buffer_bytes(&prompt->typed)));
    prompt->typed.size = 0;
    struct error error = {0};
    if (text && *text) {
        remember(prompt, text);
        prompt->printer->results = 0;
        int64_t start = os_monotonic_ns();
        struct bytes rest = bytes_of(text);
        if (*text == '.') {
            struct bytes name = bytes_take_word(&rest);
            run_command(prompt, name,
                        bytes_of(name.data + name.size + strspn(bytes_end(name), " \t")), &error);
        } else if (database_run_script(prompt->db, rest, prompt->printer, &error)) {
            output_message(output, "(%.3f s)", (double)(os_monotonic_ns() - start) / NS_PER_SECOND);
        }
    }
    if (error.code)
        output_message(output, "error: %s", error.message);
    output_flush(output);
    mem_free(text);
}

/* A pasted script may have empty lines inside a statement. */
static bool is_being_pasted(void) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
}

static void take_line(struct prompt *prompt, const char *line) {
    struct bytes trimmed = bytes_trim(bytes_of(line));
    bool is_command = !prompt->typed.size && bytes_starts_with(trimmed, ".");
    buffer_append_text(&prompt->typed, line);
    bool is_complete = sqlite3_complete(buffer_text(&prompt->typed));
    bool is_blank = !bytes_trim(buffer_bytes(&prompt->typed)).size;
    if (is_command || is_complete || is_blank || (!trimmed.size && !is_being_pasted()))
        run_typed(prompt);
}

static void load_history(struct prompt *prompt) {
    const char *path = getenv("PERFETTO_SQL_HISTORY");
    const char *home = getenv("HOME");
    if (path)
        buffer_append_text(&prompt->history_path, path);
    else if (home)
        buffer_printf(&prompt->history_path, "%s/.perfetto_sql_history", home);
    HistEvent event;
    history(prompt->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    if (prompt->history_path.size)
        history(prompt->history, &event, H_LOAD, buffer_text(&prompt->history_path));
}

static void read_lines(struct prompt *prompt, EditLine *editor) {
    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_HIST, history, prompt->history);
    el_set(editor, EL_ADDFN, "complete", "Complete a name", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    /* While a line is edited Ctrl-C is a key: a signal just before the wait for one would be lost.
     */
    el_set(editor, EL_SETTY, "-d", "-intr", NULL);
    el_set(editor, EL_ADDFN, "drop-line", "Drop what was typed", drop_line);
    el_set(editor, EL_BIND, "^C", "drop-line", NULL);
    el_source(editor, NULL);
    while (!prompt->has_ended) {
        prompt->was_dropped = false;
        el_set(editor, EL_PREP_TERM, 1);
        int size;
        const char *line = el_gets(editor, &size);
        bool was_signalled = size < 0 && errno == EINTR;
        if (line) {
            take_line(prompt, line);
            continue;
        }
        output_message(&prompt->printer->output, "%s", "");
        prompt->typed.size = 0;
        prompt->has_ended = !prompt->was_dropped && !was_signalled;
    }
}

bool prompt_run(sqlite3 *db, struct printer *printer, struct error *error) {
    struct prompt prompt = {db, printer, history_init()};
    EditLine *editor = el_init("perfetto-sql", stdin, stdout, stderr);
    if (editor && prompt.history) {
        printer->most_rows = DEFAULT_ROWS;
        sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
        load_history(&prompt);
        output_message(&printer->output, "Type PerfettoSQL, .overview or .help");
        read_lines(&prompt, editor);
    } else {
        error_set_memory(error);
    }
    if (editor)
        el_end(editor);
    if (prompt.history)
        history_end(prompt.history);
    buffer_free(&prompt.history_path);
    buffer_free(&prompt.typed);
    return !error->code;
}
