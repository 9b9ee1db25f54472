#include "ext/library/built_in.h"

enum {
    MAX_INHERITANCE_DEPTH = 8
};

typedef VEC(struct field) field_list;

/* The resolving of one definition's LIKEs. Each table that they lead to is parsed once. */
struct inheritance {
    int depth;
    VEC(struct definition *) parsed;
};

/* `lower` is in lower case already. */
static int compare_name(struct bytes name, const char *lower) {
    size_t i = 0;
    while (i < name.size && lower[i] && char_to_lower(name.data[i]) == lower[i])
        i++;
    return (i < name.size ? (uint8_t)char_to_lower(name.data[i]) : 0) - (uint8_t)lower[i];
}

const struct embedded_object *library_find_embedded(enum family family, struct bytes name) {
    size_t first = 0;
    for (size_t end = embedded_object_count; first < end;) {
        size_t middle = (first + end) / 2;
        if (compare_name(name, embedded_objects[middle].name) > 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < embedded_object_count && !compare_name(name, embedded_objects[first].name);
         first++)
        if (family_of(embedded_objects[first].kind) == family)
            return &embedded_objects[first];
    return NULL;
}

const struct table_def *const *library_find_parsed(const char *name) {
    REGISTRY_FOR_EACH (trace_tables, entry)
        if (sqlite3_stricmp((*entry)->name, name) == 0)
            return entry;
    return NULL;
}

const struct table_function *library_find_table_function(const char *name) {
    REGISTRY_FOR_EACH (table_functions, entry)
        if (sqlite3_stricmp((*entry)->table.name, name) == 0)
            return *entry;
    return NULL;
}

const struct table_def *library_find_native(const char *name) {
    const struct table_def *const *parsed = library_find_parsed(name);
    const struct table_function *function = parsed ? NULL : library_find_table_function(name);
    return parsed ? *parsed : function ? &function->table : NULL;
}

const char *library_describe_module(struct bytes text, struct arena *arena) {
    token_list list = {0};
    tokenize(text, &list);
    struct tokens rest = tokens_of(&list);
    const char *description = take_description(&rest, arena);
    VEC_FREE(&list);
    return description;
}

bool library_view_is_table(const struct definition *view) {
    size_t found = 0;
    for (size_t i = 0; i < view->statement.columns.count; i++) {
        struct bytes name = bytes_of(view->statement.columns.items[i].name);
        found += bytes_is(name, "ts") || bytes_is(name, "dur");
    }
    return found == 2 && view->statement.name[0] != '_';
}

static struct definition *parse(const struct embedded_object *object,
                                struct inheritance *inheritance, struct error *error);

/* Borrowed from `inheritance`. */
static struct definition *parse_once(const struct embedded_object *object,
                                     struct inheritance *inheritance, struct error *error) {
    VEC_FOR_EACH (&inheritance->parsed, known)
        if ((*known)->identity == object)
            return *known;
    if (inheritance->depth == MAX_INHERITANCE_DEPTH)
        return NULL;
    inheritance->depth++;
    struct definition *definition = parse(object, inheritance, error);
    inheritance->depth--;
    if (!definition || VEC_PUSH(&inheritance->parsed, definition))
        return definition;
    definition_release(definition);
    return NULL;
}

static const char *copy(struct arena *arena, const char *text) {
    const char *kept = arena_copy(arena, bytes_of(text)).data;
    return kept ? kept : "";
}

/* The columns that SELECT * gives of the table, with their text in `arena`. */
static void list_columns(const char *name, struct inheritance *inheritance, struct arena *arena,
                         field_list *columns, struct error *error) {
    const struct embedded_object *object = library_find_embedded(FAMILY_RELATION, bytes_of(name));
    const struct table_def *def = object ? NULL : library_find_native(name);
    struct definition *other = object ? parse_once(object, inheritance, error) : NULL;
    for (size_t i = 0; def && i < def->column_count; i++) {
        const struct column_def *column = &def->columns[i];
        const char *type = column_type_name(column->type == COLUMN_ID ? COLUMN_INT : column->type);
        if (!column->hidden)
            VEC_PUSH(columns, (struct field){column->name, type, column->description});
    }
    for (size_t i = 0; other && i < other->statement.columns.count; i++) {
        const struct field *field = &other->statement.columns.items[i];
        VEC_PUSH(columns, (struct field){copy(arena, field->name), copy(arena, field->type),
                                         copy(arena, field->description)});
    }
    if (!columns->count)
        error_set(error, "LIKE %s names no table with columns", name);
}

static void inherit(const struct field *like, struct inheritance *inheritance, struct arena *arena,
                    field_list *to, struct error *error) {
    field_list all = {0};
    list_columns(like->like, inheritance, arena, &all, error);
    for (size_t i = 0; !like->chosen.at && i < all.count; i++)
        VEC_PUSH(to, all.items[i]);
    for (struct tokens rest = like->chosen; rest.at != rest.end; tokens_accept(&rest, ",")) {
        const struct token *name = tokens_next(&rest);
        size_t at = 0;
        while (at < all.count && !bytes_is(name->text, all.items[at].name))
            at++;
        if (at < all.count)
            VEC_PUSH(to, all.items[at]);
        else if (name->kind != TOKEN_END)
            error_set(error, "%s has no column %.*s", like->like, BYTES_FORMAT(name->text));
    }
    VEC_FREE(&all);
}

/* Puts the columns that each LIKE stands for in its place. */
static bool resolve_likes(struct definition *definition, struct inheritance *inheritance,
                          struct error *error) {
    unsigned failures = mem_failures();
    struct fields *columns = &definition->statement.columns;
    field_list resolved = {0};
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i].like)
            inherit(&columns->items[i], inheritance, &definition->arena, &resolved, error);
        else
            VEC_PUSH(&resolved, columns->items[i]);
    }
    size_t size = resolved.count * sizeof *resolved.items;
    struct field *kept = size ? arena_alloc(&definition->arena, size) : NULL;
    if (kept)
        *columns = (struct fields){memcpy(kept, resolved.items, size), resolved.count};
    VEC_FREE(&resolved);
    return error_check_memory(error, failures);
}

static struct definition *parse(const struct embedded_object *object,
                                struct inheritance *inheritance, struct error *error) {
    struct definition *definition =
        definition_parse(bytes_of(object->text), ORIGIN_LIBRARY, NULL, error);
    if (!definition || !resolve_likes(definition, inheritance, error)) {
        definition_release(definition);
        error_prefix(error, "in %s of module %s: ", object->name, object->module);
        return NULL;
    }
    definition->identity = object;
    definition->module = object->module;
    return definition;
}

struct definition *library_parse(const struct embedded_object *object, struct error *error) {
    struct inheritance inheritance = {0};
    struct definition *definition = parse(object, &inheritance, error);
    VEC_FOR_EACH (&inheritance.parsed, other)
        definition_release(*other);
    VEC_FREE(&inheritance.parsed);
    return definition;
}
