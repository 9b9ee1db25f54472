#include "ext/library/definition.h"

static void drop_semicolon(token_list *tokens) {
    struct tokens all = tokens_trim(tokens_of(tokens));
    if (all.at != all.end && token_is(all.end - 1, ";"))
        tokens->count = (size_t)(all.end - 1 - tokens->items);
}

struct definition *definition_parse(struct bytes text, enum origin origin, size_t *fault,
                                    struct error *error) {
    unsigned failures = mem_failures();
    struct definition *definition = mem_zalloc(1, sizeof *definition);
    if (!definition) {
        error_set_memory(error);
        return NULL;
    }
    atomic_init(&definition->references, 1);
    definition->origin = origin;
    definition->identity = definition;
    definition->slot = NO_SLOT;
    definition->trace_end = NULL_INT;
    definition->text = arena_copy(&definition->arena, text);
    tokenize(definition->text, &definition->tokens);
    drop_semicolon(&definition->tokens);
    struct statement *statement = &definition->statement;
    bool parsed = statement_parse(tokens_of(&definition->tokens), origin == ORIGIN_LIBRARY,
                                  &definition->arena, statement, error);
    if (error_check_memory(error, failures) && parsed)
        return definition;
    if (fault)
        *fault = statement->fault ? (size_t)(statement->fault->origin - definition->text.data)
                                  : text.size;
    definition_release(definition);
    return NULL;
}

struct definition *definition_retain(struct definition *definition) {
    if (definition)
        atomic_fetch_add(&definition->references, 1);
    return definition;
}

void definition_release(struct definition *definition) {
    if (!definition || atomic_fetch_sub(&definition->references, 1) > 1)
        return;
    table_release(definition->rows);
    table_release(definition->failures);
    map_free(&definition->memo);
    VEC_FREE(&definition->tokens);
    arena_free(&definition->arena);
    mem_free(definition);
}

enum column_type column_type_named(const char *type) {
    static const struct {
        const char *name;
        enum column_type type;
    } types[] = {
        {"LONG", COLUMN_INT},         {"INT", COLUMN_INT},      {"UINT", COLUMN_INT},
        {"BOOL", COLUMN_INT},         {"ID", COLUMN_INT},       {"JOINID", COLUMN_INT},
        {"TIMESTAMP", COLUMN_INT},    {"DURATION", COLUMN_INT}, {"DOUBLE", COLUMN_REAL},
        {"FLOAT", COLUMN_REAL},       {"STRING", COLUMN_TEXT},  {"BYTES", COLUMN_BLOB},
        {"ARGSETID", COLUMN_ARG_SET},
    };
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        if (bytes_equal_ignoring_case(bytes_of(type), bytes_of(types[i].name)))
            return types[i].type;
    return COLUMN_ANY;
}

const char *column_type_name(enum column_type type) {
    static const char *const names[] = {"ID",       "LONG",  "DOUBLE", "STRING",
                                        "ARGSETID", "BYTES", "ANY"};
    return names[type];
}

bool definition_shape_as_declared(struct definition *definition) {
    const struct statement *statement = &definition->statement;
    size_t count = statement->columns.count;
    struct column_def *columns = arena_alloc(&definition->arena, (count + 1) * sizeof *columns);
    if (!columns)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &statement->columns.items[i];
        /* A script's table function gives its values as they are, whatever it declares. */
        enum column_type type =
            definition->origin == ORIGIN_SCRIPT ? COLUMN_ANY : column_type_named(field->type);
        columns[i] = (struct column_def){field->name, type, field->description};
    }
    definition->shape = (struct table_def){statement->name, statement->description, columns, count};
    return true;
}

/* A user's view names its own columns: the list that it declares may be in any order. */
void definition_append_view_head(const struct definition *view, struct buffer *sql) {
    const struct fields *columns = &view->statement.columns;
    size_t count = view->origin == ORIGIN_LIBRARY ? columns->count : 0;
    buffer_append_quoted(sql, bytes_of(view->statement.name), '"');
    for (size_t i = 0; i < count; i++) {
        buffer_append_char(sql, i ? ',' : '(');
        buffer_append_quoted(sql, bytes_of(columns->items[i].name), '"');
    }
    buffer_append_text(sql, count ? ") AS " : " AS ");
}

bool table_takes_end(const struct table_def *def) {
    return table_def_find(def, BYTES("ts")) >= 0 && table_def_find(def, BYTES("dur")) >= 0 &&
           table_def_find(def, BYTES(END_COLUMN)) < 0;
}

const struct column_def end_column = {
    END_COLUMN, COLUMN_INT, "ts + dur; the trace's end for a row that never ended.", true};

enum family family_of(enum object_kind kind) {
    switch (kind) {
    case OBJECT_FUNCTION:
        return FAMILY_FUNCTION;
    case OBJECT_MACRO:
        return FAMILY_MACRO;
    case OBJECT_INDEX:
    case OBJECT_TRIGGER:
        return FAMILY_INDEX;
    default:
        return FAMILY_RELATION;
    }
}

struct definition *definition_list_find(const definition_list *list, enum family family,
                                        struct bytes name) {
    for (size_t i = 0; i < list->count; i++) {
        const struct statement *statement = &list->items[i]->statement;
        if (family_of(statement->kind) == family &&
            bytes_equal_ignoring_case(bytes_of(statement->name), name))
            return list->items[i];
    }
    return NULL;
}

void definition_list_free(definition_list *list) {
    VEC_FOR_EACH (list, place)
        definition_release(*place);
    VEC_FREE(list);
}
