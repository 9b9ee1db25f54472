#include "cli/results.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base64.h"
#include "base/utf8.h"

enum {
    /* A longer cell does not widen its column, and pushes the rest of its own row aside. */
    WIDEST_COLUMN = 100,
    COLUMN_GAP = 2,
};

struct result {
    struct printer *printer;
    struct buffer *to;
    sqlite3_stmt *statement;
    const char *const *names;
    int columns;
    size_t rows;
    struct buffer scratch;
    /* A table is printed last, once its widths are known. */
    struct buffer cells; /* each ends in a NUL */
    VEC(struct table_column {
        size_t width;
        bool has_text;
        struct bytes rest; /* of the cell being printed */
    })
    layout;
};

enum result_format result_format_named(const char *name) {
    static const char *const names[FORMAT_COUNT] = {"csv", "strict-csv", "json", "json-arrays",
                                                    "table"};
    enum result_format format = FORMAT_CSV;
    while (format < FORMAT_COUNT && strcmp(name, names[format]) != 0)
        format++;
    return format;
}

static struct bytes name_of(const struct result *result, int column) {
    return bytes_of(result->names ? result->names[column]
                                  : sqlite3_column_name(result->statement, column));
}

/* The bytes of a blob, or the text of any other value. */
static struct bytes cell_of(const struct result *result, int column) {
    const char *data = sqlite3_column_blob(result->statement, column);
    return (struct bytes){data ? data : "",
                          (size_t)sqlite3_column_bytes(result->statement, column)};
}

/* With the fewest digits that read back as the same number, and never as an integer. */
static void append_real(struct buffer *to, double real) {
    char text[32] = "";
    for (int digits = 15; digits <= 17 && (!*text || strtod(text, NULL) != real); digits++)
        (void)snprintf(text, sizeof text, "%.*g", digits, real);
    if (isinf(real))
        buffer_append_text(to, real < 0 ? "-9e999" : "9e999");
    else
        buffer_printf(to, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void append_csv_text(struct result *result, struct bytes text) {
    if (result->printer->output.is_terminal) {
        result->scratch.size = 0;
        append_harmless(&result->scratch, text, true);
        text = buffer_bytes(&result->scratch);
    }
    bool is_strict = result->printer->format == FORMAT_STRICT_CSV;
    buffer_append_quoted(result->to, is_strict ? text : bytes_take_until(&text, '\0'), '"');
}

static void append_csv_cell(struct result *result, int column) {
    bool is_strict = result->printer->format == FORMAT_STRICT_CSV;
    int type = sqlite3_column_type(result->statement, column);
    if (type == SQLITE_TEXT)
        append_csv_text(result, cell_of(result, column));
    else if (type == SQLITE_INTEGER)
        buffer_append(result->to, cell_of(result, column));
    else if (type == SQLITE_FLOAT && is_strict)
        append_real(result->to, sqlite3_column_double(result->statement, column));
    else if (type == SQLITE_FLOAT)
        buffer_printf(result->to, "%f", sqlite3_column_double(result->statement, column));
    else if (!is_strict)
        buffer_append_text(result->to, type == SQLITE_NULL ? "\"[NULL]\"" : "\"<raw bytes>\"");
    else if (type == SQLITE_BLOB)
        base64_append(result->to, cell_of(result, column));
}

static void begin_csv(struct result *result) {
    if (result->printer->results)
        buffer_append_char(result->to, '\n');
    for (int i = 0; i < result->columns; i++) {
        append_csv_text(result, name_of(result, i));
        buffer_append_char(result->to, i + 1 < result->columns ? ',' : '\n');
    }
}

static void add_csv_row(struct result *result) {
    for (int i = 0; i < result->columns; i++) {
        append_csv_cell(result, i);
        buffer_append_char(result->to, i + 1 < result->columns ? ',' : '\n');
    }
}

/* The escapes that make text harmless to a terminal are JSON's too, once ASCII's are made here. */
static void append_json_text(struct result *result, struct bytes text) {
    text = utf8_mend(text, &result->scratch);
    buffer_append_char(result->to, '"');
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= ' ' && c != '"' && c != '\\' && c != 0x7f)
            continue;
        append_harmless(result->to, bytes_after(bytes_first(text, i), start), false);
        if (c == '"' || c == '\\' || c == '\n')
            buffer_printf(result->to, "\\%c", c == '\n' ? 'n' : c);
        else
            buffer_printf(result->to, "\\u%04x", c);
        start = i + 1;
    }
    append_harmless(result->to, bytes_after(text, start), false);
    buffer_append_char(result->to, '"');
}

static void append_json_cell(struct result *result, int column) {
    int type = sqlite3_column_type(result->statement, column);
    if (type == SQLITE_TEXT) {
        append_json_text(result, cell_of(result, column));
    } else if (type == SQLITE_FLOAT) {
        append_real(result->to, sqlite3_column_double(result->statement, column));
    } else if (type == SQLITE_BLOB) {
        buffer_append_text(result->to, "{\"base64\":\"");
        base64_append(result->to, cell_of(result, column));
        buffer_append_text(result->to, "\"}");
    } else {
        buffer_append(result->to, type == SQLITE_NULL ? BYTES("null") : cell_of(result, column));
    }
}

static void begin_json(struct result *result) {
    buffer_append_char(result->to, '[');
}

static void add_json_row(struct result *result) {
    buffer_append_text(result->to, result->rows ? ",\n" : "");
    for (int i = 0; i < result->columns; i++) {
        buffer_append_char(result->to, i ? ',' : '{');
        append_json_text(result, name_of(result, i));
        buffer_append_char(result->to, ':');
        append_json_cell(result, i);
    }
    buffer_append_char(result->to, '}');
}

static void begin_json_arrays(struct result *result) {
    for (int i = 0; i < result->columns; i++) {
        buffer_append_text(result->to, i ? "," : "[[");
        append_json_text(result, name_of(result, i));
    }
    buffer_append_char(result->to, ']');
}

static void add_json_array(struct result *result) {
    for (int i = 0; i < result->columns; i++) {
        buffer_append_text(result->to, i ? "," : ",[");
        append_json_cell(result, i);
    }
    buffer_append_char(result->to, ']');
}

static void end_json(struct result *result) {
    buffer_append_text(result->to, "]\n");
}

static void keep_cell(struct result *result, int column, struct bytes text) {
    size_t start = result->cells.size;
    append_harmless(&result->cells, text, true);
    size_t *widest = &result->layout.items[column].width;
    for (struct bytes rest = bytes_after(buffer_bytes(&result->cells), start); rest.data;)
        *widest = max_size(
            *widest, min_size(width_on_terminal(bytes_take_until(&rest, '\n')), WIDEST_COLUMN));
    buffer_append_char(&result->cells, '\0');
}

static void begin_table(struct result *result) {
    if (!VEC_EXTEND(&result->layout, (size_t)result->columns))
        result->columns = 0;
    for (int i = 0; i < result->columns; i++)
        keep_cell(result, i, name_of(result, i));
}

static void add_table_row(struct result *result) {
    size_t most = result->printer->most_rows;
    for (int i = 0; (!most || result->rows < most) && i < result->columns; i++) {
        int type = sqlite3_column_type(result->statement, i);
        struct buffer *text = &result->scratch;
        text->size = 0;
        if (type == SQLITE_BLOB)
            buffer_printf(text, "<%zu bytes>", cell_of(result, i).size);
        else
            buffer_append(text, type == SQLITE_NULL ? BYTES("NULL") : cell_of(result, i));
        result->layout.items[i].has_text |= type == SQLITE_TEXT;
        keep_cell(result, i, buffer_bytes(text));
    }
}

static void append_repeated(struct buffer *to, char c, size_t count) {
    while (count--)
        buffer_append_char(to, c);
}

/* Numbers are set to the right. Returns whether a cell has more lines. */
static bool print_table_line(struct result *result) {
    bool has_more = false;
    size_t spaces = 0;
    VEC_FOR_EACH (&result->layout, column) {
        struct bytes line = bytes_take_until(&column->rest, '\n');
        size_t padding = column->width - min_size(width_on_terminal(line), column->width);
        spaces += column->has_text ? 0 : padding;
        if (line.size) {
            append_repeated(result->to, ' ', spaces);
            buffer_append(result->to, line);
            spaces = 0;
        }
        spaces += COLUMN_GAP + (column->has_text ? padding : 0);
        has_more |= column->rest.size > 0;
    }
    buffer_append_char(result->to, '\n');
    return has_more;
}

static void end_table(struct result *result) {
    if (result->printer->results)
        buffer_append_char(result->to, '\n');
    struct bytes rest = buffer_bytes(&result->cells);
    for (bool is_head = true; rest.size && output_drain(&result->printer->output);
         is_head = false) {
        VEC_FOR_EACH (&result->layout, column)
            column->rest = bytes_take_until(&rest, '\0');
        while (print_table_line(result))
            continue;
        for (int i = 0; is_head && i < result->columns; i++) {
            append_repeated(result->to, '-', result->layout.items[i].width);
            append_repeated(result->to, ' ', i + 1 < result->columns ? COLUMN_GAP : 0);
        }
        append_repeated(result->to, '\n', is_head);
    }
    size_t most = result->printer->most_rows;
    if (most && result->rows > most)
        buffer_printf(result->to, "... and %zu more rows (.rows 0 shows all)\n",
                      result->rows - most);
}

static const struct {
    void (*begin)(struct result *result);
    void (*add_row)(struct result *result);
    void (*end)(struct result *result);
} formats[FORMAT_COUNT] = {
    [FORMAT_CSV] = {begin_csv, add_csv_row},
    [FORMAT_STRICT_CSV] = {begin_csv, add_csv_row},
    [FORMAT_JSON] = {begin_json, add_json_row, end_json},
    [FORMAT_JSON_ARRAYS] = {begin_json_arrays, add_json_array, end_json},
    [FORMAT_TABLE] = {begin_table, add_table_row, end_table},
};

int print_result(struct printer *printer, sqlite3_stmt *statement, const char *const *names) {
    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return status;
    struct result result = {printer, &printer->output.pending, statement, names,
                            sqlite3_column_count(statement)};
    formats[printer->format].begin(&result);
    for (; status == SQLITE_ROW && output_drain(&printer->output); result.rows++) {
        formats[printer->format].add_row(&result);
        status = sqlite3_step(statement);
    }
    if (formats[printer->format].end)
        formats[printer->format].end(&result);
    printer->results++;
    buffer_free(&result.scratch);
    buffer_free(&result.cells);
    VEC_FREE(&result.layout);
    return status;
}
