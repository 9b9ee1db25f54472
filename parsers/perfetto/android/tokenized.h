/* Messages in Pigweed's tokenized form: a number that stands for a printf format, then the
 * format's arguments. A database gives the formats. */
#ifndef PARSERS_PERFETTO_ANDROID_TOKENIZED_H
#define PARSERS_PERFETTO_ANDROID_TOKENIZED_H

#include "store/trace.h"

/* Adds to a map from each token to the string_id of its format. False if it is malformed. */
MUST_CHECK bool tokenized_read_database(struct trace *trace, struct bytes database,
                                        struct map *formats);

/* Removes the token from the front of a message. False if there is none. */
MUST_CHECK bool tokenized_take_token(struct bytes *message, uint32_t *token);

/* Appends the text to `text`, and each argument to `args` as pw_token_<token>.arg_<n>. An argument
 * that is missing or cannot be shown reads "<ERROR>". */
void tokenized_expand(struct trace *trace, uint32_t token, struct bytes format,
                      struct bytes arguments, struct buffer *text, struct args *args);

#endif
