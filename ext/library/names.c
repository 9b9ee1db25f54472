#include "ext/library/names.h"

enum {
    LONGEST_SUGGESTED_NAME = 127,
    CHARACTERS_PER_SLIP = 5 /* a name is close if at most one character in so many differs */
};

struct alias {
    const char *function;
    bool is_of_script;
};

struct names {
    const struct names *owner; /* of the modules and the aliases: itself, or its parent */
    struct user_library modules;
    VEC(struct alias) aliases;
    definition_list of_scripts, shelf;
    unsigned script_runs;
    uint64_t generation;
};

void user_library_free(struct user_library *library) {
    VEC_FREE(&library->folders);
    VEC_FREE(&library->modules);
    definition_list_free(&library->objects);
    arena_free(&library->arena);
}

struct names *names_create(const struct names *parent) {
    struct names *names = mem_zalloc(1, sizeof *names);
    if (names)
        names->owner = parent ? parent : names;
    return names;
}

void names_free(struct names *names) {
    if (!names)
        return;
    user_library_free(&names->modules);
    VEC_FREE(&names->aliases);
    definition_list_free(&names->of_scripts);
    definition_list_free(&names->shelf);
    mem_free(names);
}

struct definition *names_find(const struct names *names, enum family family, struct bytes name,
                              bool with_script, struct error *error) {
    struct definition *found =
        with_script ? definition_list_find(&names->of_scripts, family, name) : NULL;
    if (!found)
        found = definition_list_find(&names_modules(names)->objects, family, name);
    if (found)
        return definition_retain(found);
    const struct embedded_object *object = library_find_embedded(family, name);
    return object ? library_parse(object, error) : NULL;
}

bool names_is_of_trace(const struct names *names, const char *name) {
    return library_find_embedded(FAMILY_RELATION, bytes_of(name)) || library_find_native(name) ||
           definition_list_find(&names_modules(names)->objects, FAMILY_RELATION, bytes_of(name));
}

void names_each_of_trace(const struct names *names, relation_visitor visit, void *context) {
    REGISTRY_FOR_EACH (trace_tables, entry)
        visit(context, (*entry)->name, NULL);
    REGISTRY_FOR_EACH (table_functions, entry)
        visit(context, (*entry)->table.name, NULL);
    for (size_t i = 0; i < embedded_object_count; i++)
        if (family_of(embedded_objects[i].kind) == FAMILY_RELATION)
            visit(context, embedded_objects[i].name, &embedded_objects[i]);
    for (size_t i = 0; names && i < names_modules(names)->objects.count; i++) {
        const struct statement *statement = &names_modules(names)->objects.items[i]->statement;
        if (family_of(statement->kind) == FAMILY_RELATION)
            visit(context, statement->name, NULL);
    }
}

const struct user_library *names_modules(const struct names *names) {
    return &names->owner->modules;
}

void names_swap_modules(struct names *names, struct user_library *library) {
    struct user_library old = names->modules;
    names->modules = *library;
    *library = old;
    names->generation++;
}

static size_t edit_distance(struct bytes a, struct bytes b) {
    size_t row[LONGEST_SUGGESTED_NAME + 1];
    b = bytes_first(b, LONGEST_SUGGESTED_NAME);
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size; j++) {
            size_t replaced = diagonal + (char_to_lower(a.data[i]) != b.data[j - 1]);
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.size];
}

static const char *module_name(const struct names *names, size_t position) {
    if (position < embedded_module_count)
        return embedded_modules[position].name;
    position -= embedded_module_count;
    const struct user_library *own = names_modules(names);
    return position < own->modules.count ? own->modules.items[position].name : NULL;
}

static struct bytes last_part(struct bytes module) {
    return bytes_after(module, bytes_find_last_char(module, '.') + 1);
}

/* A long common package does not make two names close, so the slips count against the last part. */
bool names_has_module(const struct names *names, const char *name, struct error *error) {
    struct bytes wanted = bytes_first(bytes_of(name), LONGEST_SUGGESTED_NAME);
    const char *nearest = NULL;
    const char *namesake = NULL;
    size_t least = last_part(wanted).size / CHARACTERS_PER_SLIP + 2;
    const char *module;
    for (size_t i = 0; (module = module_name(names, i)); i++)
        if (sqlite3_strglob(name, module) == 0)
            return true;
    for (size_t i = 0; (module = module_name(names, i)); i++) {
        size_t distance = edit_distance(wanted, bytes_of(module));
        if (distance < least) {
            least = distance;
            nearest = module;
        }
        if (bytes_equal_ignoring_case(last_part(wanted), last_part(bytes_of(module))) &&
            (!namesake || strncmp(module, name, strcspn(name, ".") + 1) == 0))
            namesake = module;
    }
    if (nearest || namesake)
        return error_set(error, "no such module: %s; did you mean %s?", name,
                         nearest ? nearest : namesake);
    return error_set(error, "no such module: %s; perfetto_modules lists them", name);
}

const definition_list *names_of_scripts(const struct names *names) {
    return &names->of_scripts;
}

struct definition *names_of_script(const struct names *names, enum family family,
                                   const char *name) {
    return definition_list_find(&names->of_scripts, family, bytes_of(name));
}

bool names_add(struct names *names, struct definition *definition) {
    if (!VEC_PUSH(&names->of_scripts, definition))
        return false;
    names->generation++;
    definition_retain(definition)->run = names->script_runs;
    if (!definition->serial)
        definition->serial = (int64_t)names->generation;
    return true;
}

static void remove_at(definition_list *list, size_t position) {
    struct definition *removed = list->items[position];
    list->items[position] = list->items[--list->count];
    definition_release(removed);
}

void names_remove(struct names *names, const struct definition *definition) {
    names->generation++;
    for (size_t i = names->of_scripts.count; i-- > 0;)
        if (names->of_scripts.items[i] == definition)
            remove_at(&names->of_scripts, i);
}

void names_shelve(struct names *names, struct definition *definition) {
    if (VEC_PUSH(&names->shelf, definition))
        definition_retain(definition);
}

void names_clear_shelf(struct names *names, bool (*is_wanted)(void *context, int64_t serial),
                       void *context) {
    for (size_t i = names->shelf.count; i-- > 0;)
        if (!is_wanted(context, names->shelf.items[i]->serial))
            remove_at(&names->shelf, i);
}

struct definition *names_by_serial(const struct names *names, int64_t serial) {
    VEC_FOR_EACH (&names->of_scripts, definition)
        if ((*definition)->serial == serial)
            return *definition;
    VEC_FOR_EACH (&names->shelf, definition)
        if ((*definition)->serial == serial)
            return *definition;
    return NULL;
}

void names_begin_script(struct names *names) {
    names->script_runs++;
}

bool names_is_of_this_script(const struct names *names, const struct definition *definition) {
    return definition->run == names->script_runs;
}

uint64_t names_generation(const struct names *names) {
    return names->generation;
}

void names_add_alias(struct names *names, const char *function, bool is_of_script) {
    VEC_PUSH(&names->aliases, (struct alias){function, is_of_script});
}

bool names_has_alias(const struct names *names, struct bytes function, bool with_script) {
    VEC_FOR_EACH (&names->owner->aliases, alias)
        if (bytes_equal_ignoring_case(function, bytes_of(alias->function)))
            return !alias->is_of_script ||
                   (with_script && names_of_script(names, FAMILY_FUNCTION, alias->function));
    return false;
}
