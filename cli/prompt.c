#include "cli/prompt.h"

#include "base/os.h"
#include "base/units.h"
#include "cli/editor.h"
#include "cli/system.h"

enum {
    DEFAULT_ROWS = 100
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
    struct editor *editor;
    struct buffer typed; /* the lines so far of a statement */
    bool has_ended;
};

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

static void run_typed(struct prompt *prompt) {
    struct output *output = &prompt->printer->output;
    char *text = bytes_copy(bytes_trim(buffer_bytes(&prompt->typed)));
    prompt->typed.size = 0;
    struct error error = {0};
    if (text && *text) {
        editor_remember(prompt->editor, text);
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

/* The line is what was typed from `start` on. A pasted script may have empty lines inside a
 * statement. */
static void take_line(struct prompt *prompt, size_t start) {
    struct bytes line = bytes_trim(bytes_after(buffer_bytes(&prompt->typed), start));
    bool is_command = !start && bytes_starts_with(line, ".");
    bool is_complete = sqlite3_complete(buffer_text(&prompt->typed));
    bool is_blank = !bytes_trim(buffer_bytes(&prompt->typed)).size;
    if (is_command || is_complete || is_blank || (!line.size && !system_has_input()))
        run_typed(prompt);
}

bool prompt_run(sqlite3 *db, struct printer *printer, struct error *error) {
    struct prompt prompt = {db, printer, editor_open(db, &printer->output)};
    if (!prompt.editor)
        return error_set_memory(error);
    printer->most_rows = DEFAULT_ROWS;
    system_catch_interrupts(database_interrupt);
    output_message(&printer->output, "Type PerfettoSQL, .overview or .help");
    while (!prompt.has_ended) {
        size_t start = prompt.typed.size;
        enum editor_outcome outcome = editor_read(prompt.editor, &prompt.typed);
        if (outcome == EDITOR_LINE) {
            take_line(&prompt, start);
        } else {
            output_message(&printer->output, "%s", "");
            prompt.typed.size = 0;
            prompt.has_ended = outcome == EDITOR_ENDED;
        }
    }
    editor_close(prompt.editor);
    buffer_free(&prompt.typed);
    return true;
}
