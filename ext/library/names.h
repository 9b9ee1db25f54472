/* What each name means on one connection: what a script has defined, else an object of the user's
 * modules, else one that is built in. Library SQL never sees a script's names. */
#ifndef EXT_LIBRARY_NAMES_H
#define EXT_LIBRARY_NAMES_H

#include "ext/library/built_in.h"

/* A function whose name the host has taken goes by this and its name. */
#define ALIAS_PREFIX "_perfetto_"

struct names;

struct user_module {
    const char *name;
    const char *description;
};

struct module_folder {
    const char *path;
    const char *package;
};

/* What the user has registered with perfetto_add_modules. A zeroed one is empty. */
struct user_library {
    VEC(struct module_folder) folders;
    VEC(struct user_module) modules;
    definition_list objects;
    struct arena arena; /* of the folders' and modules' text */
};

void user_library_free(struct user_library *library);

/* With a `parent`, which must outlive it, it has that one's modules and aliases. */
MUST_CHECK struct names *names_create(const struct names *parent);
void names_free(struct names *names);

/* A definition with one reference. It sets no error for an unknown name. */
MUST_CHECK struct definition *names_find(const struct names *names, enum family family,
                                         struct bytes name, bool with_script, struct error *error);

/* Whether every trace has a relation of that name: a built-in one, or one of a user's module. */
bool names_is_of_trace(const struct names *names, const char *name);

/* Visits those names. `object` is NULL for what is not in sql_stdlib/. `names` may be NULL. */
typedef void (*relation_visitor)(void *context, const char *name,
                                 const struct embedded_object *object);
void names_each_of_trace(const struct names *names, relation_visitor visit, void *context);

const struct user_library *names_modules(const struct names *names);
/* Takes over `*library`, and leaves the old modules there. */
void names_swap_modules(struct names *names, struct user_library *library);

/* False, suggesting a close name if there is one, unless a module matches the glob `name`. */
MUST_CHECK bool names_has_module(const struct names *names, const char *name, struct error *error);

/* What scripts have defined, in no order. */
const definition_list *names_of_scripts(const struct names *names);
/* One of them, borrowed; or NULL. */
struct definition *names_of_script(const struct names *names, enum family family, const char *name);

/* Retains the definition, whose name must be free. It gets a serial unless it has one. */
MUST_CHECK bool names_add(struct names *names, struct definition *definition);
void names_remove(struct names *names, const struct definition *definition);

/* Keeps a definition that has lost its name, for a rollback to bring its table back. */
void names_shelve(struct names *names, struct definition *definition);
/* Lets go of each on the shelf that `is_wanted` denies. */
void names_clear_shelf(struct names *names, bool (*is_wanted)(void *context, int64_t serial),
                       void *context);
/* A named or shelved definition, borrowed; or NULL. */
struct definition *names_by_serial(const struct names *names, int64_t serial);

/* Scripts are numbered, so that one may replace what an earlier one defined. */
void names_begin_script(struct names *names);
bool names_is_of_this_script(const struct names *names, const struct definition *definition);

/* Grows whenever a name changes its meaning. */
uint64_t names_generation(const struct names *names);

/* `function` is borrowed. The alias of a script's function counts only while a script has one of
 * that name, and only `with_script`. */
void names_add_alias(struct names *names, const char *function, bool is_of_script);
bool names_has_alias(const struct names *names, struct bytes function, bool with_script);

#endif
