/* Expands name!(...) calls. Arguments are expanded first, then put in place of the macro's
 * $parameters, and the result is expanded again. docs/extending.md lists the built-in macros. */
#ifndef EXT_DIALECT_MACRO_H
#define EXT_DIALECT_MACRO_H

#include "ext/dialect/statement.h"

enum {
    MACRO_MAX_DEPTH = 64,
    MACRO_MAX_TOKENS = 4 << 20
};

struct macro_expansion {
    /* The macro's definition. NULL if there is none, with `error` set if that is why. */
    const struct statement *(*find)(void *context, struct bytes name, struct error *error);
    void *context;
    struct arena *arena; /* for text that the built-in macros make */
    struct error *error;

    struct token fault; /* on an error, the name in the call that failed */
    size_t tokens_made;
    unsigned depth;
};

/* Appends the expansion of `tokens`. It borrows from the macros' definitions. */
MUST_CHECK bool macro_expand(struct macro_expansion *expansion, struct tokens tokens,
                             token_list *expanded);

#endif
