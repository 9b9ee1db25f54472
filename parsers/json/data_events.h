/* JSON events whose args are their data. */
#ifndef PARSERS_JSON_DATA_EVENTS_H
#define PARSERS_JSON_DATA_EVENTS_H

#include "parsers/json/placing.h"

void json_parse_counter(const struct placing *placing);
void json_parse_thread_state(const struct placing *placing);
void json_parse_metadata(const struct placing *placing);

#endif
