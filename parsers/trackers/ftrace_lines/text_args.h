/* The args of a line of ftrace text whose kind has no form of its own. */
#ifndef PARSERS_TRACKERS_FTRACE_LINES_TEXT_ARGS_H
#define PARSERS_TRACKERS_FTRACE_LINES_TEXT_ARGS_H

#include "store/args.h"

/* An arg_decoder for a line's details. Each "key=value" is an arg: an integer if the value is one,
 * and otherwise text that runs on to the next key. What precedes the first key is one more. */
void text_args_decode(const void *state, struct bytes details, const struct arg_visitor *visitor);

#endif
