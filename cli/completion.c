#include "cli/completion.h"

enum {
    MOST_CHOICES = 60
};

static const char modules[] = "SELECT name FROM perfetto_modules";

/* Before any table is named, as after SELECT, the columns of all are offered. */
static const char names[] =
    "WITH own(object, name) AS ("
    "    SELECT t.name, c.name FROM temp.sqlite_schema AS t, pragma_table_info(t.name, 'temp') AS c"
    "    WHERE t.name NOT GLOB 'perfetto_result*'),"
    "  named AS MATERIALIZED ("
    "    SELECT name FROM (SELECT name FROM perfetto_catalog WHERE kind NOT IN ('function', "
    "'macro')"
    "                      UNION SELECT object FROM own)"
    "    WHERE ' ' || lower(?2) || ' ' GLOB '*[^a-z0-9_]' || lower(name) || '[^a-z0-9_]*')"
    "SELECT name || iif(kind = 'macro', '!', '') AS name FROM perfetto_catalog "
    "UNION SELECT object FROM own "
    "UNION SELECT name FROM (SELECT object, name FROM perfetto_columns UNION ALL SELECT * FROM own)"
    "  WHERE object IN named OR NOT EXISTS (SELECT * FROM named)";

/* The word at the end of `line`, which is cut off. */
static struct bytes take_last_word(struct bytes *line, const char *others) {
    size_t start = line->size;
    while (start && (char_is_letter(line->data[start - 1]) ||
                     char_is_digit(line->data[start - 1]) || strchr(others, line->data[start - 1])))
        start--;
    struct bytes word = bytes_after(*line, start);
    *line = bytes_trim(bytes_first(*line, start));
    return word;
}

static size_t common_size(struct bytes a, struct bytes b) {
    size_t size = 0;
    while (size < a.size && size < b.size && a.data[size] == b.data[size])
        size++;
    return size;
}

void complete_word(sqlite3 *db, struct bytes line, struct bytes statement, struct buffer *addition,
                   struct buffer *choices) {
    struct bytes word = take_last_word(&line, "_.");
    struct bytes before = take_last_word(&line, "_");
    bool is_module = bytes_equal_ignoring_case(before, BYTES("module"));
    bool is_table = bytes_equal_ignoring_case(before, BYTES("from")) ||
                    bytes_equal_ignoring_case(before, BYTES("join"));
    if (!is_module)
        word = take_last_word(&(struct bytes){word.data, word.size}, "_");
    struct error ignored = {0};
    sqlite3_stmt *matches = database_prepare(
        db, &ignored,
        "SELECT name FROM (%s) WHERE lower(substr(name, 1, length(?1))) = lower(?1) "
        "AND name NOT GLOB '*[^a-zA-Z0-9_.!]*' %s ORDER BY 1",
        is_module ? modules : names,
        is_table ? "AND rtrim(name, '!') IN (SELECT name FROM perfetto_catalog WHERE kind != "
                   "'function' UNION ALL SELECT name FROM temp.sqlite_schema)"
                 : "");
    if (!matches)
        return;
    sqlite3_bind_text(matches, 1, word.data, (int)word.size, SQLITE_STATIC);
    sqlite3_bind_text(matches, 2, statement.data, (int)statement.size, SQLITE_STATIC);
    size_t count = 0;
    for (; sqlite3_step(matches) == SQLITE_ROW; count++) {
        struct bytes name = bytes_of((const char *)sqlite3_column_text(matches, 0));
        if (!count)
            buffer_append(addition, bytes_after(name, word.size));
        addition->size = common_size(buffer_bytes(addition), bytes_after(name, word.size));
        if (count < MOST_CHOICES)
            buffer_printf(choices, "%s  ", name.data);
    }
    sqlite3_finalize(matches);
    if (count > MOST_CHOICES)
        buffer_printf(choices, "and %zu more", count - MOST_CHOICES);
    if (addition->size || count == 1)
        choices->size = 0;
}
