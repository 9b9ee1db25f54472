/* The args of a line of ftrace text whose kind has no form of its own. */
#ifndef PARSERS_TRACKERS_FTRACE_LINES_TEXT_ARGS_H
#define PARSERS_TRACKERS_FTRACE_LINES_TEXT_ARGS_H

#include "store/args.h"

/* Decodes a line's details. Each "key=value" is an arg: an integer if the value is one,
 * and otherwise text that runs on to the next key. What precedes the first key is one more. */
arg_decode text_args_decode;

#endif
