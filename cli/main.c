/* perfetto-sql: the extension behind trace_processor's command line. It has no analysis of its own.
 * docs/command.md is its manual. */
#include <errno.h>

#include "base/os.h"
#include "cli/pictures.h"
#include "cli/prompt.h"
#include "cli/server.h"
#include "cli/system.h"

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

/* One run of a command. */
struct run {
    struct options options;
    const char **operands; /* those after the command's name */
    size_t operand_count;
    struct printer printer;
    struct buffer text; /* a script, or a picture */
    sqlite3 *db;
    struct error error;
};

static const char *given(const struct run *run, enum option option) {
    return option_value(&run->options, option);
}

static bool open_trace(struct run *run, const char *path) {
    run->db = database_open(&run->options, path, &run->error);
    return run->db;
}

static bool has_script_option(const struct run *run) {
    return given(run, OPTION_QUERY_FILE) || given(run, OPTION_QUERY);
}

/* From an option, from the operand at that position, or else from stdin. */
static bool read_script(struct run *run, size_t position) {
    const char *file = given(run, OPTION_QUERY_FILE);
    const char *sql = position < run->operand_count ? run->operands[position] : NULL;
    if (!!file + !!sql + !!given(run, OPTION_QUERY) > 1 || run->operand_count > position + 1)
        return error_set(&run->error, "give the SQL once: in quotes, or with -f FILE");
    sql = sql ? sql : given(run, OPTION_QUERY);
    if (sql && strcmp(sql, "-") != 0)
        buffer_append_text(&run->text, sql);
    else if (!sql && !file && os_is_terminal(OS_STDIN))
        return error_set(&run->error, "give the SQL: in quotes, with -f FILE, or on stdin");
    else if (!read_file(file ? file : "-", &run->text, &run->error))
        return false;
    return bytes_trim(buffer_bytes(&run->text)).size ||
           error_set(&run->error, "there is no SQL to run");
}

static bool run_script(struct run *run) {
    return database_run_script(run->db, buffer_bytes(&run->text), &run->printer, &run->error);
}

static bool run_prompt(struct run *run) {
    if (!given(run, OPTION_FORMAT))
        run->printer.format = FORMAT_TABLE;
    return prompt_run(run->db, &run->printer, &run->error);
}

/* With a script to follow, as in trace_processor, only the script's results are printed. */
static bool print_metrics(struct run *run, const char *format) {
    struct output *output = &run->printer.output;
    bool is_binary = format && !strcmp(format, "binary");
    if (format && !is_binary && strcmp(format, "text") != 0 && strcmp(format, "json") != 0)
        return error_set(&run->error, "metrics come as text, json or binary, not '%s'", format);
    if (is_binary && output->is_terminal)
        return error_set(&run->error, "binary metrics are not for a terminal; redirect them");
    struct buffer metrics = {0};
    bool ok =
        database_read(database_prepare(run->db, &run->error, "SELECT perfetto_metrics(%Q, %Q)",
                                       given(run, OPTION_METRICS),
                                       is_binary ? "proto"
                                       : format  ? format
                                                 : "text"),
                      &metrics, &run->error);
    if (ok && !has_script_option(run)) {
        if (output->is_terminal)
            append_harmless(&output->pending, buffer_bytes(&metrics), true);
        else
            buffer_append(&output->pending, buffer_bytes(&metrics));
        buffer_append_text(&output->pending, is_binary ? "" : "\n");
    }
    buffer_free(&metrics);
    return ok;
}

static bool run_classic(struct run *run) {
    bool has_metrics = given(run, OPTION_METRICS);
    bool has_script = has_script_option(run) || (!has_metrics && !os_is_terminal(OS_STDIN));
    return (!has_script || read_script(run, 1)) && open_trace(run, run->operands[0]) &&
           (!has_metrics || print_metrics(run, given(run, OPTION_METRICS_OUTPUT))) &&
           (!has_script || run_script(run)) &&
           (((has_script || has_metrics) && !given(run, OPTION_INTERACTIVE)) || run_prompt(run));
}

static bool run_query(struct run *run) {
    const char *server = given(run, OPTION_REMOTE);
    if (server)
        return options_check(&run->options, ~(LOAD_OPTIONS | OPTION(INTERACTIVE)),
                             "--remote, since the server has loaded the trace", &run->error) &&
               read_script(run, 0) &&
               server_ask(server, buffer_bytes(&run->text), &run->printer, &run->error);
    if (!run->operand_count)
        return error_set(&run->error, "give a trace, or --remote NAME");
    return read_script(run, 1) && open_trace(run, run->operands[0]) && run_script(run) &&
           (!given(run, OPTION_INTERACTIVE) || run_prompt(run));
}

static bool run_metrics(struct run *run) {
    const char *format = given(run, OPTION_OUTPUT);
    if (!given(run, OPTION_METRICS))
        return error_set(&run->error, "name the metrics, with --run");
    return open_trace(run, run->operands[0]) &&
           print_metrics(run, format ? format : given(run, OPTION_METRICS_OUTPUT));
}

static bool run_server(struct run *run) {
    if (!strcmp(run->operands[0], "unix"))
        return server_run(&run->options, run->operands[1], &run->error);
    if (!strcmp(run->operands[0], "kill"))
        return server_kill(run->operands[1], &run->error);
    return error_set(&run->error, "a server is only ever `server unix`, or `server kill`");
}

static bool run_overview(struct run *run) {
    if (!given(run, OPTION_FORMAT))
        run->printer.format = FORMAT_TABLE;
    return open_trace(run, run->operands[0]) &&
           database_print(database_prepare(run->db, &run->error, "SELECT * FROM trace_overview"),
                          &run->printer, &run->error);
}

static bool run_picture(struct run *run, __typeof__(draw_timeline) *draw) {
    const char *path = given(run, OPTION_OUTPUT);
    if (!path && run->printer.output.is_terminal)
        return error_set(&run->error, "say where the picture goes, with -o FILE.svg");
    return open_trace(run, run->operands[0]) &&
           draw(run->db, &run->options, path ? &run->text : &run->printer.output.pending,
                &run->error) &&
           (!path || write_file(path, buffer_bytes(&run->text), &run->error));
}

static bool run_flamegraph(struct run *run) {
    return run_picture(run, draw_flamegraph);
}

static bool run_timeline(struct run *run) {
    return run_picture(run, draw_timeline);
}

static bool run_save(struct run *run) {
    return open_trace(run, run->operands[0]) &&
           database_run(
               database_prepare(run->db, &run->error, "SELECT perfetto_save(%Q)", run->operands[1]),
               &run->error);
}

static bool report_batch_errors(struct run *run) {
    sqlite3_stmt *errors =
        database_prepare(run->db, &run->error, "SELECT trace, error FROM perfetto_batch_errors");
    int count = 0;
    for (; errors && sqlite3_step(errors) == SQLITE_ROW; count++)
        output_message(&run->printer.output, "%s: %s", sqlite3_column_text(errors, 0),
                       sqlite3_column_text(errors, 1));
    sqlite3_finalize(errors);
    return errors &&
           (!count || error_set(&run->error, "the results above lack all or part of %d file%s",
                                count, count == 1 ? "" : "s"));
}

/* One operand is a glob or a folder. Several are the files that the user's shell found. */
static bool run_batch(struct run *run) {
    size_t count = run->operand_count - (run->operand_count > 1 && !has_script_option(run));
    if (!read_script(run, count) || !open_trace(run, NULL))
        return false;
    struct buffer files = {0};
    for (size_t i = 0; count > 1 && i < count; i++) {
        buffer_append_text(&files, i ? "), (" : "VALUES (");
        buffer_append_quoted(&files, bytes_of(run->operands[i]), '\'');
    }
    buffer_append_text(&files, count > 1 ? ")" : run->operands[0]);
    sqlite3_stmt *create = database_prepare(
        run->db, &run->error, "CREATE VIRTUAL TABLE temp.batch USING perfetto_batch('%s%q%s', %Q)",
        count > 1 ? "SELECT * FROM (" : "", buffer_text(&files), count > 1 ? ")" : "",
        buffer_text(&run->text));
    buffer_free(&files);
    return database_run(create, &run->error) &&
           database_print(database_prepare(run->db, &run->error, "SELECT * FROM temp.batch"),
                          &run->printer, &run->error) &&
           report_batch_errors(run);
}

#define SCRIPT_OPTIONS (OPTION(QUERY_FILE) | OPTION(QUERY) | OPTION(FORMAT) | LOAD_OPTIONS)
#define METRIC_OPTIONS (OPTION(METRICS) | OPTION(METRICS_OUTPUT))
#define PICTURE_OPTIONS \
    (OPTION(OUTPUT) | OPTION(OF) | OPTION(PROCESS) | OPTION(TS) | OPTION(DUR) | LOAD_OPTIONS)

/* The first has no name. */
static const struct command {
    const char *name, *operands, *summary, *details;
    size_t least_operands, most_operands;
    unsigned options;
    bool (*run)(struct run *run);
} commands[] = {
    {"", "TRACE", "Open a prompt, or run the SQL that an option or stdin gives", "", 1, 1,
     SCRIPT_OPTIONS | METRIC_OPTIONS | OPTION(INTERACTIVE) | OPTION(VERSION), run_classic},
    {"query", "TRACE [SQL]", "Run PerfettoSQL, and print each result",
     "The SQL is an operand, a file or stdin. With --remote, give no trace.\n", 0, 2,
     SCRIPT_OPTIONS | OPTION(REMOTE) | OPTION(INTERACTIVE), run_query},
    {"server", "unix TRACE | kill NAME", "Keep a trace loaded for `query --remote NAME`",
     "What one query defines stays for the next.\n", 2, 2,
     OPTION(NAME) | OPTION(DAEMONIZE) | OPTION(IDLE_TIMEOUT) | LOAD_OPTIONS, run_server},
    {"overview", "TRACE", "Say what a trace holds, and what to ask next", "", 1, 1,
     OPTION(FORMAT) | LOAD_OPTIONS, run_overview},
    {"flamegraph", "TRACE", "Draw a profile or a heap as an SVG",
     "--of is cpu, unreleased, allocated or retained; by default the first that the trace has.\n",
     1, 1, PICTURE_OPTIONS, run_flamegraph},
    {"timeline", "TRACE", "Draw a stretch of time as an SVG",
     "--of is slices, states or cpus; by default the first that the trace has.\n", 1, 1,
     PICTURE_OPTIONS, run_timeline},
    {"metrics", "TRACE", "Print metrics, such as android_startup",
     "--output is another name for --metrics-output here.\n", 1, 1,
     METRIC_OPTIONS | OPTION(OUTPUT) | LOAD_OPTIONS, run_metrics},
    {"save", "TRACE SNAPSHOT", "Write a snapshot, which opens at once in place of the trace", "", 2,
     2, LOAD_OPTIONS, run_save},
    {"batch", "TRACES... [SQL]", "Run PerfettoSQL on many traces, and print one table",
     "TRACES are files, or one glob or folder. A file that fails is named on stderr.\n", 1,
     SIZE_MAX, SCRIPT_OPTIONS, run_batch},
};

static void describe(struct buffer *to, const struct command *command) {
    buffer_printf(to, "Usage: perfetto-sql %s%s[OPTIONS] %s\n%s.\n%s\n", command->name,
                  *command->name ? " " : "", command->operands, command->summary, command->details);
    options_describe(to, command->options & ~(command->run == run_metrics ? OPTION(OUTPUT) : 0));
    if (command == commands)
        buffer_append_text(to, "\nOr one of these commands, each of which has its own --help:\n");
    for (size_t i = 1; command == commands && i < ARRAY_COUNT(commands); i++)
        buffer_printf(to, "  %-12s%s\n", commands[i].name, commands[i].summary);
}

static const struct command *take_command(struct run *run) {
    run->operands = run->options.operands.items;
    run->operand_count = run->options.operands.count;
    for (size_t i = 1; run->operand_count && i < ARRAY_COUNT(commands); i++) {
        if (!strcmp(run->operands[0], commands[i].name)) {
            run->operands++;
            run->operand_count--;
            return &commands[i];
        }
    }
    return commands;
}

static bool print_version(struct run *run) {
    return open_trace(run, NULL) &&
           database_read(database_prepare(run->db, &run->error,
                                          "SELECT printf('perfetto-sql %%s (SQLite %%s)\n', "
                                          "perfetto_version(), sqlite_version())"),
                         &run->printer.output.pending, &run->error);
}

static bool check_usage(struct run *run, const struct command *command) {
    const char *format = given(run, OPTION_FORMAT);
    if (format && (run->printer.format = result_format_named(format)) == FORMAT_COUNT)
        return error_set(&run->error, "--format is " FORMAT_NAMES ", not '%s'", format);
    if (run->operand_count < command->least_operands || run->operand_count > command->most_operands)
        return error_set(&run->error, "usage: perfetto-sql %s%s%s; see --help", command->name,
                         *command->name ? " " : "", command->operands);
    return options_check(&run->options, command->options,
                         *command->name ? command->name : "a trace alone", &run->error);
}

static int dispatch(struct run *run, char **words) {
    if (!options_parse(&run->options, words, &run->error))
        return EXIT_USAGE;
    const struct command *command = take_command(run);
    if (given(run, OPTION_HELP) || !*words) {
        describe(&run->printer.output.pending, command);
        return *words ? 0 : EXIT_USAGE;
    }
    if (given(run, OPTION_VERSION))
        return print_version(run) ? 0 : EXIT_FAILED;
    if (!check_usage(run, command))
        return EXIT_USAGE;
    return command->run(run) ? 0 : EXIT_FAILED;
}

int main(int count, char **words) {
    words = system_start(count, words);
    struct run run = {.printer = {output_to_stdout()}};
    int status = words ? dispatch(&run, words) : EXIT_FAILED;
    if (!output_flush(&run.printer.output))
        error_set(&run.error, "cannot write the output: %s", strerror(errno));
    if (!error_check_memory(&run.error, 0))
        output_message(&run.printer.output, "perfetto-sql: %s", run.error.message);
    database_close(run.db);
    options_free(&run.options);
    buffer_free(&run.text);
    buffer_free(&run.printer.output.pending);
    return status || !run.error.code ? status : EXIT_FAILED;
}
