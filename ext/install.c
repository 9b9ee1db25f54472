#include "ext/install.h"

#include "ext/bindings.h"
#include "ext/library/embedded.h"
#include "ext/library/routine.h"
#include "ext/table/relation.h"
#include "ext/table/vtab.h"

struct installer {
    struct session *session;
    struct error *error;
};

static void add_relation(void *context, const char *name, const struct embedded_object *object) {
    const struct installer *installer = context;
    (void)object;
    vtab_register_name(installer->session, name, installer->error);
}

static void add_everything(struct session *session, struct error *error) {
    sqlite3 *db = session->host.db;
    REGISTRY_FOR_EACH (functions, function)
        bindings_add_function(session, *function, error);
    for (size_t i = 0; i < embedded_object_count; i++)
        if (embedded_objects[i].kind == OBJECT_FUNCTION)
            bindings_add_name(session, embedded_objects[i].name, error);
    REGISTRY_FOR_EACH (table_modules, module)
        host_check(db,
                   sqlite3_create_module_v2(db, (*module)->name, (*module)->methods,
                                            session_retain(session), session_release),
                   error);
    vtab_register_modules(session, error);
    vtab_register_name(session, RESULT_TABLE, error);
    routine_register_anchor(session, error);
    relation_each_name(NULL, add_relation, &(struct installer){session, error});
}

struct session *install(sqlite3 *db, struct error *error) {
    struct session *session = session_of_connection(db);
    if (session)
        return session;
    session = session_create(db);
    if (!session) {
        error_set_memory(error);
        return NULL;
    }
    add_everything(session, error);
    session_release(session);
    return error->code ? NULL : session_of_connection(db);
}

bool install_objects(struct session *session, const definition_list *objects, struct error *error) {
    VEC_FOR_EACH (objects, object) {
        const struct statement *statement = &(*object)->statement;
        if (family_of(statement->kind) == FAMILY_RELATION)
            vtab_register_name(session, statement->name, error);
        else if (statement->kind == OBJECT_FUNCTION)
            bindings_add_name(session, statement->name, error);
    }
    return !error->code;
}
