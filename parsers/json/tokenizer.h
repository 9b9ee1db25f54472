/* Turns the text of trace events into tokens. It touches no trace, so stretches of a file can be
 * tokenized side by side, each by a tokenizer of its own. */
#ifndef PARSERS_JSON_TOKENIZER_H
#define PARSERS_JSON_TOKENIZER_H

#include "base/arena.h"
#include "parsers/trackers/json_args.h"

/* An event's `ph`. */
enum json_phase {
    PH_BEGIN = 'B',
    PH_END = 'E',
    PH_COMPLETE = 'X',
    PH_INSTANT = 'i',
    PH_OLD_INSTANT = 'I',
    PH_MARK = 'R',
    PH_COUNTER = 'C',
    PH_ASYNC_BEGIN = 'b',
    PH_ASYNC_INSTANT = 'n',
    PH_ASYNC_END = 'e',
    PH_FLOW_BEGIN = 's',
    PH_FLOW_STEP = 't',
    PH_FLOW_END = 'f',
    PH_SAMPLE = 'P',
    PH_THREAD_STATE = 'T', /* without a `dur`, a step of the oldest kind of async event */
    PH_METADATA = 'M',
};

enum json_event_flag {
    EVENT_HAS_PID = 1 << 0,
    EVENT_HAS_TID = 1 << 1,
    EVENT_BIND_ENCLOSING = 1 << 2, /* a flow ends in the open slice, and not in the next */
    EVENT_LOCAL_ID = 1 << 3,       /* its id counts per process */
    EVENT_PROCESS_SCOPE = 1 << 4,  /* of an instant */
    EVENT_GLOBAL_SCOPE = 1 << 5,
    EVENT_FLOW_IN = 1 << 6,
    EVENT_FLOW_OUT = 1 << 7,
    EVENT_BAD_ARGS = 1 << 8,  /* its args stop being JSON part of the way through */
    EVENT_STRADDLES = 1 << 9, /* a begin whose end lies beyond that of the begin around it */
    EVENT_TIMELESS = 1 << 10, /* it has no time, and is queued at 0 */
};

/* A name, or the shape of some args, that a tokenizer has met. It lasts until that is cleared. */
struct json_text {
    size_t size;
    enum json_args_form form; /* of a shape */
    uint32_t id;              /* 0 at first. It belongs to whoever takes the tokens. */
    char data[];
};

static inline struct bytes json_text_bytes(const struct json_text *text) {
    return (struct bytes){text->data, text->size};
}

struct json_task_id {
    int64_t number;
    struct json_text *name; /* if the file gives text in place of a number */
};

/* What few events have. The texts are as written, quotes included; absent if the event has none. */
struct json_rare_members {
    struct bytes id, bind_id, scope;
    /* The id of a flow or a profile is a number even in quotes, where it is hex. Else NULL_INT. */
    int64_t id_number, bind_id_number;
    struct bytes stack_frame, stack; /* sf and stack */
};

/* One event. Its `bytes` point into the text that it came from. */
struct json_token {
    int64_t ts, dur, thread_ts, thread_dur; /* nanoseconds; NULL_INT unless there is a number */
    struct json_task_id pid, tid;
    struct json_text *name, *category; /* NULL if absent or empty */
    struct bytes args;                 /* the object, or absent */
    struct json_text *shape;           /* of the args, unless json_phase_reads_args */
    uint32_t numbers_size;             /* how much of json_tokens.numbers goes with that shape */
    uint16_t flags;
    char phase;
    bool has_rare_members; /* the next of json_tokens.rare_members is its own */
};

/* A zeroed one is empty. */
struct json_tokens {
    VEC(struct json_token) tokens;
    VEC(struct json_rare_members) rare_members;
    struct buffer numbers;
};

/* A cache of texts by their hashes. One that has been pushed out is stored again. */
struct json_text_cache {
    struct json_text_slot *slots;
    size_t slot_count, added;
};

enum {
    JSON_KNOWN_MEMBERS = 24, /* at most */
    JSON_LEAD_INS = 4,
};

/* The text from the end of one member's value to the start of the next's, such as `, "ts": `. */
struct json_lead_in {
    uint64_t words[2], masks[2];
    uint8_t size; /* 0 if unused */
    uint8_t member;
};

/* A zeroed one is ready. One thread uses it at a time. */
struct json_tokenizer {
    struct json_text_cache names, shapes;
    struct json_text *last_category, *last_task_name;
    /* By member, those that followed it lately. A writer repeats a few orders of members. */
    struct json_lead_in lead_ins[JSON_KNOWN_MEMBERS][JSON_LEAD_INS];
    struct arena texts;
    struct json_marks digits; /* of the args of the event being read */
    struct buffer scratch;
};

/* Whether the args of such an event are its data, to be read while loading. */
static inline bool json_phase_reads_args(char phase, int64_t dur) {
    return phase == PH_COUNTER || phase == PH_METADATA ||
           (phase == PH_THREAD_STATE && dur != NULL_INT);
}

/* Replaces `tokens` with those of up to `most` events at the start of `text`. It stops at anything
 * but white space, commas and whole events, and returns how many bytes precede that. */
size_t json_tokenize(struct json_tokenizer *tokenizer, struct bytes text, size_t most,
                     struct json_tokens *tokens);

/* Where, at or after `from`, an event seems to begin; or NOT_FOUND. An object in an event's args
 * may look like one. */
size_t json_find_event(struct bytes text, size_t from);

/* Each leaves it zeroed. */
void json_tokenizer_clear(struct json_tokenizer *tokenizer);
void json_tokens_free(struct json_tokens *tokens);

#endif
