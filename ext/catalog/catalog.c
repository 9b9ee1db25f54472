/* perfetto_catalog, perfetto_columns and perfetto_modules: every public name, with what its
 * definition says of it.
 *
 *     SELECT name, description FROM perfetto_catalog WHERE name GLOB '*heap*';
 *     SELECT name, type, description FROM perfetto_columns WHERE object = 'slice';
 */
#include "ext/routines/routine.h"

#define PRELUDE "prelude"

#define CATALOG_COLUMNS(COLUMN)                                                                    \
    COLUMN(name, TEXT, "The object.")                                                              \
    COLUMN(kind, TEXT,                                                                             \
           "table, view, table function, function, aggregate, window function, macro, or "         \
           "virtual table module.")                                                                \
    COLUMN(module, TEXT, "Its module. Those that start with prelude need no INCLUDE in Perfetto.") \
    COLUMN(description, TEXT, "What it is or does.")                                               \
    COLUMN(arguments, TEXT, "Their names and types. Brackets mark those that may be left out.")    \
    COLUMN(columns, TEXT, "Their names, without the hidden ones.")                                 \
    COLUMN(returns, TEXT, "The type of a function's or a macro's result.")
TABLE_STRUCT(perfetto_catalog, CATALOG_COLUMNS);

#define COLUMNS_COLUMNS(COLUMN)                                                    \
    COLUMN(object, TEXT, "The table, function or macro.")                          \
    COLUMN(kind, TEXT, "Its kind, as in perfetto_catalog.")                        \
    COLUMN(role, TEXT, "column, hidden column, argument or optional argument.")    \
    COLUMN(position, INT, "Its place among the columns or the arguments, from 0.") \
    COLUMN(name, TEXT, "The column or argument.")                                  \
    COLUMN(type, TEXT, "Its type, as PerfettoSQL spells it.")                      \
    COLUMN(description, TEXT, "What it holds.")
TABLE_STRUCT(perfetto_columns, COLUMNS_COLUMNS);

#define MODULES_COLUMNS(COLUMN)                            \
    COLUMN(name, TEXT, "The module, as INCLUDE names it.") \
    COLUMN(description, TEXT, "What it is about.")
TABLE_STRUCT(perfetto_modules, MODULES_COLUMNS);

/* A column or an argument. */
struct member {
    struct field field;
    bool is_argument;
    bool is_extra; /* hidden, or optional */
};

struct object {
    const char *name, *kind, *module, *description, *returns;
    bool variadic;
};

struct walk {
    struct table_call *call;
    void (*add)(struct walk *walk, const struct object *object);
    VEC(struct member) members; /* of the object at hand */
};

static bool has_column(const struct walk *walk, const char *name) {
    VEC_FOR_EACH (&walk->members, member)
        if (!member->is_argument && sqlite3_stricmp(member->field.name, name) == 0)
            return true;
    return false;
}

static void take_end_column(struct walk *walk) {
    if (has_column(walk, "ts") && has_column(walk, "dur") && !has_column(walk, END_COLUMN))
        VEC_PUSH(&walk->members,
                 (struct member){{END_COLUMN, "TIMESTAMP", end_column.description}, false, true});
}

static void finish_object(struct walk *walk, struct object object) {
    if (!strcmp(object.kind, "table") || !strcmp(object.kind, "view"))
        take_end_column(walk);
    object.module = object.module ? object.module : PRELUDE;
    if (object.name[0] != '_')
        walk->add(walk, &object);
    walk->members.count = 0;
}

static void take_parameters(struct walk *walk, const struct parameter *parameters) {
    bool optional = false;
    for (const struct parameter *at = parameters;
         at < parameters + FUNCTION_MAX_PARAMETERS && at->name; at++) {
        optional |= at->optional;
        VEC_PUSH(&walk->members,
                 (struct member){{at->name, at->type, at->description}, true, optional});
    }
}

static void take_columns(struct walk *walk, const struct table_def *def) {
    for (const struct column_def *at = def->columns; at < def->columns + def->column_count; at++)
        VEC_PUSH(&walk->members,
                 (struct member){
                     {at->name, column_type_name(at->type), at->description}, false, at->hidden});
}

static void take_fields(struct walk *walk, struct fields fields, bool are_arguments) {
    for (size_t i = 0; i < fields.count; i++)
        VEC_PUSH(&walk->members, (struct member){fields.items[i], are_arguments});
}

static void walk_native(struct walk *walk) {
    REGISTRY_FOR_EACH (trace_tables, def) {
        take_columns(walk, *def);
        finish_object(walk, (struct object){(*def)->name, "table", NULL, (*def)->description});
    }
    REGISTRY_FOR_EACH (table_functions, entry) {
        const struct table_function *function = *entry;
        take_parameters(walk, function->parameters);
        take_columns(walk, &function->table);
        finish_object(walk,
                      (struct object){function->table.name,
                                      function->parameters[0].name ? "table function" : "table",
                                      function->module, function->table.description});
    }
    REGISTRY_FOR_EACH (functions, entry) {
        const struct function *function = *entry;
        const char *kind = function->inverse ? "window function"
                           : function->step  ? "aggregate"
                                             : "function";
        take_parameters(walk, function->parameters);
        finish_object(walk,
                      (struct object){function->name, kind, function->module, function->description,
                                      function->returns, function->variadic});
    }
    REGISTRY_FOR_EACH (table_modules, module) {
        take_parameters(walk, (*module)->parameters);
        finish_object(walk, (struct object){(*module)->name, "virtual table module", NULL,
                                            (*module)->description});
    }
}

static void walk_definition(struct walk *walk, struct definition *definition) {
    const struct statement *statement = &definition->statement;
    take_fields(walk, statement->parameters, true);
    take_fields(walk, statement->columns, false);
    /* A user's table need not list its columns. One whose query is wrong is listed without any. */
    struct error ignored = {0};
    if (family_of(statement->kind) == FAMILY_RELATION && !statement->columns.count &&
        (definition->shape.column_count ||
         routine_find_shape(session_of_host(walk->call->host), definition, &ignored)))
        take_columns(walk, &definition->shape);
    finish_object(walk, (struct object){statement->name, object_kind_name(statement->kind),
                                        definition->module, statement->description,
                                        statement->returns, statement->variadic});
}

static void walk_all(struct walk walk) {
    walk_native(&walk);
    for (size_t i = 0; i < embedded_object_count; i++) {
        struct definition *definition = embedded_objects[i].name[0] == '_'
                                            ? NULL
                                            : library_parse(&embedded_objects[i], walk.call->error);
        if (definition)
            walk_definition(&walk, definition);
        definition_release(definition);
    }
    VEC_FOR_EACH (&names_modules(session_of_host(walk.call->host)->names)->objects, definition)
        walk_definition(&walk, *definition);
    VEC_FREE(&walk.members);
}

/* Empty text is NULL. */
static void set_text(struct column *column, row_id row, const char *text) {
    if (text && *text)
        column_set_text(column, row, bytes_of(text));
}

static void add_object(struct walk *walk, const struct object *object) {
    struct perfetto_catalog_table *table = (struct perfetto_catalog_table *)walk->call->result;
    struct buffer arguments = {0};
    struct buffer columns = {0};
    VEC_FOR_EACH (&walk->members, member) {
        if (member->is_argument)
            buffer_printf(&arguments, member->is_extra ? "%s[%s %s]" : "%s%s %s",
                          arguments.size ? ", " : "", member->field.name, member->field.type);
        else if (!member->is_extra)
            buffer_printf(&columns, "%s%s", columns.size ? ", " : "", member->field.name);
    }
    buffer_append_text(&arguments, object->variadic ? ", ..." : "");
    row_id row = table_add_row(&table->base);
    set_text(&table->name, row, object->name);
    set_text(&table->kind, row, object->kind);
    set_text(&table->module, row, object->module);
    set_text(&table->description, row, object->description);
    set_text(&table->arguments, row, buffer_text(&arguments));
    set_text(&table->columns, row, buffer_text(&columns));
    set_text(&table->returns, row, object->returns);
    buffer_free(&arguments);
    buffer_free(&columns);
}

static void add_members(struct walk *walk, const struct object *object) {
    static const char *const roles[2][2] = {{"column", "hidden column"},
                                            {"argument", "optional argument"}};
    struct perfetto_columns_table *table = (struct perfetto_columns_table *)walk->call->result;
    int64_t positions[2] = {0};
    VEC_FOR_EACH (&walk->members, member) {
        row_id row = table_add_row(&table->base);
        set_text(&table->object, row, object->name);
        set_text(&table->kind, row, object->kind);
        set_text(&table->role, row, roles[member->is_argument][member->is_extra]);
        column_set_int(&table->position, row, positions[member->is_argument]++);
        set_text(&table->name, row, member->field.name);
        set_text(&table->type, row, member->field.type);
        set_text(&table->description, row, member->field.description);
    }
}

static void list_objects(struct table_call *call) {
    walk_all((struct walk){call, add_object});
}

static void list_members(struct table_call *call) {
    walk_all((struct walk){call, add_members});
}

static void add_module(struct table_call *call, const char *name, const char *description) {
    struct perfetto_modules_table *table = (struct perfetto_modules_table *)call->result;
    row_id row = table_add_row(&table->base);
    set_text(&table->name, row, name);
    set_text(&table->description, row, description);
}

static void list_modules(struct table_call *call) {
    struct arena arena = {0};
    for (const struct embedded_module *module = embedded_modules;
         module < embedded_modules + embedded_module_count; module++)
        add_module(call, module->name, library_describe_module(bytes_of(module->heading), &arena));
    VEC_FOR_EACH (&names_modules(session_of_host(call->host)->names)->modules, module)
        add_module(call, module->name, module->description);
    arena_free(&arena);
}

DEFINE_TABLE_FUNCTION(perfetto_catalog,
                      .table = TABLE_DEF(perfetto_catalog, CATALOG_COLUMNS,
                                         "Every table, function and macro."),
                      .run = list_objects);
DEFINE_TABLE_FUNCTION(perfetto_columns,
                      .table = TABLE_DEF(perfetto_columns, COLUMNS_COLUMNS,
                                         "The columns and arguments of each object in "
                                         "perfetto_catalog."),
                      .run = list_members);
DEFINE_TABLE_FUNCTION(perfetto_modules,
                      .table = TABLE_DEF(perfetto_modules, MODULES_COLUMNS,
                                         "The modules of the library, and the user's own."),
                      .run = list_modules);
