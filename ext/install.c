#include "ext/install.h"

#include "ext/routines/routine.h"
#include "ext/routines/sql_functions.h"
#include "ext/script/objects.h"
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
    if (!routines_create(session, error) || !sql_functions_create(session, error))
        return;
    REGISTRY_FOR_EACH (table_modules, module)
        session_add_module(session, (*module)->name, (*module)->methods, error);
    vtab_register_module(session, error);
    objects_register_module(session, error);
    names_each_of_trace(NULL, add_relation, &(struct installer){session, error});
    objects_register(session, &names_modules(session->names)->objects, error);
}

static void dismantle(struct session *session) {
    routines_free(session->routines);
    sql_functions_free(session->functions);
}

struct session *install(sqlite3 *db, struct session *owner, struct error *error) {
    static const struct session_assembler assembler = {install, routine_drop_idle, dismantle};
    struct session *session = session_of_connection(db);
    if (session)
        return session;
    unsigned failures = mem_failures();
    session = session_create(db, owner, &assembler);
    if (session) {
        add_everything(session, error);
        session_release(session);
    }
    return error_check_memory(error, failures) ? session_of_connection(db) : NULL;
}
