/* Parses the arguments of a span join, and checks them against its inputs. */
#include "functions/span_join/definition.h"

static bool is_name_char(char c) {
    return char_is_letter(c) || char_is_digit(c) || c == '_' || c == '$' || (unsigned char)c > 0x7f;
}

/* Moves a name, bare or in any of SQLite's quotes, from `rest` to `name`. */
static bool take_name(struct bytes *rest, struct buffer *name) {
    name->size = 0;
    const char *text = rest->data;
    size_t at = 0;
    if (rest->size && strchr("\"'`[", text[0])) {
        char closer = (char)(text[0] == '[' ? ']' : text[0]);
        for (at = 1; at < rest->size; at++) {
            if (text[at] == closer && (++at == rest->size || text[at] != closer))
                break;
            buffer_append_char(name, text[at]);
        }
    } else {
        while (at < rest->size && is_name_char(text[at]))
            buffer_append_char(name, text[at++]);
    }
    *rest = bytes_trim(bytes_after(*rest, at));
    return name->size > 0;
}

static bool parse_input(struct join_input *input, const char *argument, struct error *error) {
    struct bytes rest = bytes_trim(bytes_of(argument));
    struct buffer word = {0};
    bool ok = take_name(&rest, &word);
    buffer_append_quoted(&input->table, buffer_bytes(&word), '`');
    if (bytes_take_prefix(&rest, ".")) {
        ok = ok && take_name(&rest, &word);
        buffer_append_char(&input->table, '.');
        buffer_append_quoted(&input->table, buffer_bytes(&word), '`');
    }
    if (ok && rest.size)
        ok = take_name(&rest, &word) &&
             bytes_equal_ignoring_case(buffer_bytes(&word), BYTES("partitioned")) &&
             take_name(&rest, &input->partition) && !rest.size;
    buffer_free(&word);
    return ok || error_set(error,
                           "expected a table's name, then perhaps PARTITIONED and a "
                           "column's name, but found: %s",
                           argument);
}

/* The declared type is untrusted text too, so only its meaning is passed on. */
static const char *affinity_of(const char *declared) {
    static const struct {
        const char *pattern, *affinity;
    } types[] = {{"%INT%", "INTEGER"}, {"LONG", "INTEGER"}, {"%CHAR%", "TEXT"}, {"%TEXT%", "TEXT"},
                 {"STRING", "TEXT"},   {"%REAL%", "REAL"},  {"%FLOA%", "REAL"}, {"%DOUB%", "REAL"}};
    for (size_t i = 0; declared && i < ARRAY_COUNT(types); i++)
        if (sqlite3_strlike(types[i].pattern, declared, 0) == 0)
            return types[i].affinity;
    return "";
}

static struct bytes partition_name(const struct join_definition *definition) {
    const struct join_input *inputs = definition->inputs;
    return buffer_bytes(&inputs[inputs[LEFT].partition.size ? LEFT : RIGHT].partition);
}

static bool carry(struct join_definition *definition, struct carried_column column,
                  struct error *error) {
    bool taken = bytes_equal_ignoring_case(column.name, partition_name(definition));
    VEC_FOR_EACH (&definition->carried, other)
        taken |= bytes_equal_ignoring_case(column.name, other->name);
    if (taken)
        return error_set(error, "both tables have a column %.*s: rename one in a view",
                         BYTES_FORMAT(column.name));
    column.name = arena_copy(&definition->names, column.name);
    return (column.name.data && VEC_PUSH(&definition->carried, column)) || error_set_memory(error);
}

static bool read_columns(struct join_definition *definition, int side, sqlite3_stmt *all,
                         struct error *error) {
    struct join_input *input = &definition->inputs[side];
    struct bytes partition = buffer_bytes(&input->partition);
    bool has_ts = false;
    bool has_partition = !partition.size;
    for (int i = 0; i < sqlite3_column_count(all); i++) {
        struct bytes name = bytes_of(sqlite3_column_name(all, i));
        const char *affinity = affinity_of(sqlite3_column_decltype(all, i));
        if (bytes_equal_ignoring_case(name, BYTES("ts"))) {
            has_ts = true;
        } else if (bytes_equal_ignoring_case(name, BYTES("dur"))) {
            input->has_dur = true;
        } else if (!has_partition && bytes_equal_ignoring_case(name, partition)) {
            has_partition = true;
            if (!definition->partition_affinity)
                definition->partition_affinity = affinity;
        } else if (!carry(definition, (struct carried_column){name, affinity, side}, error)) {
            return false;
        }
    }
    if (!has_ts)
        return error_set(error, "%s has no column ts", buffer_text(&input->table));
    return has_partition || error_set(error, "%s has no column %.*s other than its ts and dur",
                                      buffer_text(&input->table), BYTES_FORMAT(partition));
}

bool join_definition_read(struct join_definition *definition, sqlite3 *db,
                          const char *const *arguments, struct error *error) {
    struct join_input *inputs = definition->inputs;
    if (!parse_input(&inputs[LEFT], arguments[LEFT], error) ||
        !parse_input(&inputs[RIGHT], arguments[RIGHT], error))
        return false;
    if (inputs[RIGHT].partition.size &&
        !bytes_equal_ignoring_case(partition_name(definition),
                                   buffer_bytes(&inputs[RIGHT].partition)))
        return error_set(error, "the tables are partitioned by different columns, %s and %s",
                         buffer_text(&inputs[LEFT].partition),
                         buffer_text(&inputs[RIGHT].partition));
    for (int side = LEFT; side < SIDES; side++) {
        struct buffer sql = {0};
        buffer_printf(&sql, "SELECT * FROM %s", buffer_text(&inputs[side].table));
        sqlite3_stmt *all = host_prepare(db, buffer_bytes(&sql), error);
        buffer_free(&sql);
        bool ok = all && read_columns(definition, side, all, error);
        sqlite3_finalize(all);
        if (!ok)
            return false;
    }
    return inputs[LEFT].has_dur || inputs[RIGHT].has_dur ||
           error_set(error, "at least one of the tables needs a column dur");
}

static void declare_column(struct buffer *sql, struct bytes name, const char *affinity) {
    buffer_append_text(sql, ", ");
    buffer_append_quoted(sql, name, '`');
    buffer_printf(sql, " %s", affinity);
}

void join_definition_declare(struct join_definition *definition, struct buffer *sql) {
    buffer_append_text(sql, "CREATE TABLE x(ts INTEGER, dur INTEGER");
    if (definition->partition_affinity)
        declare_column(sql, partition_name(definition), definition->partition_affinity);
    VEC_FOR_EACH (&definition->carried, column)
        declare_column(sql, column->name, column->affinity);
    buffer_append_char(sql, ')');
}

void join_definition_free(struct join_definition *definition) {
    for (int side = LEFT; side < SIDES; side++) {
        buffer_free(&definition->inputs[side].table);
        buffer_free(&definition->inputs[side].partition);
    }
    VEC_FREE(&definition->carried);
    arena_free(&definition->names);
    *definition = (struct join_definition){0};
}
