/* demangle, by the C++ runtime's own function.
 *
 *     SELECT ifnull(demangle(name), name) FROM stack_profile_frame;
 *
 * The runtime is opened on first use: linking it would slow every start.
 */
#include "functions/text/demangle.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "functions/function.h"

enum {
    /* The runtime takes stack in proportion to the name, and its newer releases stop here too. */
    MAX_MANGLED_SIZE = 1024,
    STATUS_NO_MEMORY = -1
};

static char *(*runtime_demangle)(const char *name, char *buffer, size_t *size, int *status);

static void open_runtime(void) {
    void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    void *symbol = runtime ? dlsym(runtime, "__cxa_demangle") : NULL;
    memcpy(&runtime_demangle, &symbol, sizeof symbol);
}

/* Perfetto spells names as LLVM does, with no space between closing angle brackets. */
static void append_respelt(struct buffer *out, const char *name) {
    for (const char *at = name; *at; at++)
        if (at == name || at[0] != ' ' || at[-1] != '>' || at[1] != '>')
            buffer_append_char(out, *at);
}

bool demangle_name(struct bytes mangled, struct buffer *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (bytes_starts_with(mangled, "__Z"))
        mangled = bytes_after(mangled, 1);
    if (!bytes_starts_with(mangled, "_Z") || mangled.size > MAX_MANGLED_SIZE ||
        pthread_once(&once, open_runtime) || !runtime_demangle)
        return false;
    char terminated[MAX_MANGLED_SIZE + 1];
    memcpy(terminated, mangled.data, mangled.size);
    terminated[mangled.size] = '\0';
    int status = 0;
    char *name = runtime_demangle(terminated, NULL, NULL, &status);
    if (status == STATUS_NO_MEMORY)
        mem_note_failure();
    if (!name)
        return false;
    append_respelt(out, name);
    free(name);
    return true;
}

static void demangle(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct buffer name = {0};
    if (demangle_name(host_read_text(arguments[0]), &name))
        host_return_value(context, value_text(buffer_bytes(&name)));
    buffer_free(&name);
}

DEFINE_FUNCTION(demangle,
                .description = "A C++ symbol's name as the source has it; NULL if it is not a "
                               "mangled name.",
                .parameters = {{"input", "STRING", "The symbol."}}, .returns = "STRING",
                .pure = true, .call = demangle);
