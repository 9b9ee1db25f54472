/* Also perfetto_add_modules:
 *
 *     SELECT perfetto_add_modules('queries', 'team');   -- queries/a/b.sql is module team.a.b
 */
#include "ext/script/user_modules.h"

#include "base/folder.h"
#include "ext/routines/routine.h"
#include "ext/script/objects.h"
#include "ext/script/script.h"
#include "parsers/input/input.h"

#define MODULE_SUFFIX ".sql"

struct reader {
    struct user_library library;
    struct buffer name; /* of the module at hand */
    struct error *error;
};

static bool is_native_function(const char *name) {
    REGISTRY_FOR_EACH (functions, function)
        if (sqlite3_stricmp((*function)->name, name) == 0)
            return true;
    return false;
}

static bool has_free_name(const struct reader *reader, const struct statement *statement) {
    enum family family = family_of(statement->kind);
    struct bytes name = bytes_of(statement->name);
    const struct definition *other = definition_list_find(&reader->library.objects, family, name);
    if (other)
        return error_set(reader->error, "module %s has %s already", other->module, name.data);
    if (library_find_embedded(family, name) ||
        (family == FAMILY_RELATION && library_find_native(name.data)) ||
        (family == FAMILY_FUNCTION && is_native_function(name.data)))
        return error_set(reader->error, "the library has %s already", name.data);
    return true;
}

/* Names are global and indexes are built on demand, so only a CREATE has anything to say. */
static bool defines_object(struct reader *reader, struct statement *statement) {
    if (statement->verb == VERB_OTHER)
        return error_set(reader->error, "a module can only CREATE, DROP and INCLUDE");
    if (statement->verb != VERB_CREATE || statement->kind == OBJECT_INDEX)
        return false;
    if (!statement->is_perfetto && statement->kind != OBJECT_VIRTUAL_TABLE &&
        !tokens_accept(&statement->body, "AS"))
        return error_set(reader->error, "in a module, %s must be defined AS a query",
                         statement->name);
    return has_free_name(reader, statement);
}

static void read_statements(struct reader *reader, struct bytes text) {
    struct bytes rest = text;
    for (struct bytes statement; !reader->error->code && take_statement(&rest, &statement);) {
        size_t fault = NOT_FOUND;
        struct definition *definition =
            definition_parse(statement, ORIGIN_USER_MODULE, &fault, reader->error);
        if (definition) {
            struct tokens all = tokens_of(&definition->tokens);
            fault = (size_t)(tokens_peek(&all)->origin - definition->text.data);
            definition->module = arena_copy(&definition->arena, buffer_bytes(&reader->name)).data;
            if (defines_object(reader, &definition->statement) &&
                VEC_PUSH(&reader->library.objects, definition))
                continue;
        }
        definition_release(definition);
        script_place_error(text, (size_t)(statement.data - text.data) + fault, reader->error);
    }
}

static void read_module(struct reader *reader, const char *path) {
    struct arena *arena = &reader->library.arena;
    struct input input;
    if (input_open_file(&input, path, (struct interrupt){0}, reader->error)) {
        struct bytes text = input_fill(&input, SIZE_MAX);
        if (!reader->error->code && script_check_text(text, reader->error))
            read_statements(reader, text);
        VEC_PUSH(&reader->library.modules,
                 (struct user_module){arena_copy(arena, buffer_bytes(&reader->name)).data,
                                      library_describe_module(text, arena)});
    }
    input_close(&input);
    error_prefix(reader->error, "%s: ", path);
}

static void read_folder(struct reader *reader, struct module_folder folder) {
    struct file_list list = {.follows_links = true};
    if (!folder_list_files(folder.path, &list, &(struct interrupt){0}, reader->error))
        error_prefix(reader->error, "%s: ", folder.path);
    for (size_t i = 0; i < list.paths.count && !reader->error->code; i++) {
        struct bytes below = bytes_after(bytes_of(list.paths.items[i]), list.prefix_size);
        if (!bytes_ends_with(below, MODULE_SUFFIX))
            continue;
        reader->name.size = 0;
        buffer_append_text(&reader->name, folder.package);
        for (below.size -= strlen(MODULE_SUFFIX); below.data;) {
            buffer_append_char(&reader->name, '.');
            buffer_append(&reader->name, bytes_take_until(&below, '/'));
        }
        read_module(reader, list.paths.items[i]);
    }
    file_list_free(&list);
}

static void read_package(struct reader *reader, struct module_folder folder) {
    struct arena *arena = &reader->library.arena;
    size_t modules_before = reader->library.modules.count;
    VEC_PUSH(&reader->library.folders,
             (struct module_folder){arena_copy(arena, bytes_of(folder.path)).data,
                                    arena_copy(arena, bytes_of(folder.package)).data});
    read_folder(reader, folder);
    if (reader->library.modules.count == modules_before)
        error_set(reader->error, "%s holds no " MODULE_SUFFIX " file", folder.path);
}

/* Every module is read again, so that no table stays that was computed from an older one. */
bool user_modules_read(struct session *session, const struct module_folder *folders, size_t count,
                       struct error *error) {
    unsigned failures = mem_failures();
    struct reader reader = {.error = error};
    for (size_t i = 0; i < count && !error->code; i++)
        read_package(&reader, folders[i]);
    buffer_free(&reader.name);
    if (error_check_memory(error, failures) && attachments_are_idle(session->attachments, error)) {
        names_swap_modules(session->names, &reader.library);
        routine_drop_idle(session);
        if (objects_register(session, &reader.library.objects, error) &&
            objects_register(session, &names_modules(session->names)->objects, error))
            attachments_refresh(session->attachments, session->names, error);
    }
    user_library_free(&reader.library);
    return error_check_memory(error, failures);
}

static bool add_folder(struct session *session, const char *absolute, const char *package,
                       struct error *error) {
    struct module_folder added = {
        absolute, package ? package : absolute + path_folder_size(bytes_of(absolute))};
    VEC(struct module_folder) folders = {0};
    if (!VEC_RESERVE(&folders, names_modules(session->names)->folders.count + 1))
        return error_set_memory(error);
    VEC_FOR_EACH (&names_modules(session->names)->folders, folder)
        if (strcmp(folder->package, added.package) != 0)
            VEC_PUSH(&folders, *folder);
    VEC_PUSH(&folders, added);
    bool read = user_modules_read(session, folders.items, folders.count, error);
    VEC_FREE(&folders);
    return read;
}

static bool resolve(struct bytes path, struct buffer *absolute, struct error *error) {
    struct buffer expanded = {0};
    bool exists = path_resolve(path_expand(path, &expanded), absolute, error);
    buffer_free(&expanded);
    return (exists && (absolute->size || error_set_memory(error))) ||
           error_prefix(error, "%s: ", path.data ? path.data : "NULL");
}

static void perfetto_add_modules(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct session *session = session_of_call(context);
    struct error error = {0};
    struct buffer folder = {0};
    if (session_check_direct(session, "perfetto_add_modules", &error) &&
        resolve(host_read_text(arguments[0]), &folder, &error) &&
        add_folder(session, buffer_text(&folder),
                   count > 1 ? host_read_text(arguments[1]).data : NULL, &error))
        sqlite3_result_int64(context, (int64_t)names_modules(session->names)->modules.count);
    else
        host_return_error(context, &error);
    buffer_free(&folder);
}

DEFINE_FUNCTION(
    perfetto_add_modules,
    .description = "Adds a folder of .sql modules to the library, for this connection, and returns "
                   "how many modules the user now has. Call it in a SELECT of its own, and again "
                   "after editing one.",
    .parameters = {{"folder", "STRING", "The folder. Those inside it are read too."},
                   {"package", "STRING",
                    "The first part of the modules' names; the folder's name by default.",
                    .optional = true}},
    .returns = "LONG", .direct_only = true, .call = perfetto_add_modules);
