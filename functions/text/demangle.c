/* demangle, by libiberty.
 *
 *     SELECT ifnull(demangle(name), name) FROM stack_profile_frame;
 */
#include "functions/text/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/pool.h"
#include "functions/function.h"

enum {
    MAX_MANGLED_SIZE = 8192,
    /* Each few bytes of a name can double what it stands for. */
    MAX_PLAIN_SIZE = 1 << 18,
    /* libiberty keeps everything on the stack. A longer C++ name may need more than is left of the
     * caller's, and so may any in Rust's second scheme, which can refer to itself. */
    MAX_SIZE_ON_OWN_STACK = 160,
    /* It sets aside 64 bytes of stack for each pair of a template and a reference to a parameter.
     */
    MAX_PAIRS = 1 << 16,
};

struct demangling {
    const char *mangled;
    struct buffer *out;
    size_t start; /* of the name in `out` */
    bool succeeded;
    jmp_buf too_long;
};

/* Perfetto spells names as LLVM does, with no space between closing angle brackets. */
static void append_part(const char *text, size_t size, void *context) {
    struct demangling *job = context;
    struct buffer *out = job->out;
    if (out->size - job->start > MAX_PLAIN_SIZE)
        longjmp(job->too_long, 1);
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '>' && bytes_ends_with(bytes_after(buffer_bytes(out), job->start), "> "))
            out->size--;
        buffer_append_char(out, text[i]);
    }
}

/* A name in Rust's first scheme is also valid C++, so Rust is tried first. */
static void run(void *context, size_t unused) {
    (void)unused;
    struct demangling *job = context;
    if (setjmp(job->too_long))
        return;
    job->succeeded = rust_demangle_callback(job->mangled, 0, append_part, job);
    if (job->succeeded)
        return;
    job->out->size = job->start;
    job->succeeded = cplus_demangle_v3_callback(
        job->mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append_part, job);
}

static size_t most_pairs(struct bytes name) {
    size_t templates = 0;
    size_t references = 0;
    for (size_t i = 1; i < name.size; i++) {
        templates += name.data[i] == 'I';
        references += (name.data[i - 1] == 'R' || name.data[i - 1] == 'O') &&
                      (name.data[i] == 'T' || name.data[i] == 'S');
    }
    return templates * references;
}

bool demangle_name(struct bytes mangled, struct buffer *out) {
    if (bytes_starts_with(mangled, "__Z") || bytes_starts_with(mangled, "__R"))
        mangled = bytes_after(mangled, 1);
    /* A version, or the "@plt" of a stub, is no part of the mangling. */
    struct bytes suffix = bytes_after(mangled, bytes_find_char(mangled, '@'));
    size_t size = mangled.size - suffix.size;
    bool is_new_rust = bytes_starts_with(mangled, "_R");
    if ((!is_new_rust && !bytes_starts_with(mangled, "_Z")) || size > MAX_MANGLED_SIZE ||
        most_pairs(mangled) > MAX_PAIRS)
        return false;
    char terminated[MAX_MANGLED_SIZE + 1];
    memcpy(terminated, mangled.data, size);
    terminated[size] = '\0';
    struct demangling job = {terminated, out, out->size};
    if (is_new_rust || size > MAX_SIZE_ON_OWN_STACK)
        run_on_large_stack(run, &job);
    else
        run(&job, 0);
    if (job.succeeded)
        buffer_append(out, suffix);
    else
        out->size = job.start;
    return job.succeeded;
}

static void demangle(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct buffer name = {0};
    if (demangle_name(host_read_text(arguments[0]), &name))
        host_return_value(context, value_text(buffer_bytes(&name)));
    buffer_free(&name);
}

DEFINE_FUNCTION(demangle,
                .description = "A C++ or Rust symbol's name as the source has it; NULL if it is "
                               "not a mangled name.",
                .parameters = {{"input", "STRING", "The symbol."}}, .returns = "STRING",
                .pure = true, .call = demangle);
