#include "parsers/json/tokenizer.h"

#include <math.h>

#include "base/units.h"

enum {
    MICROSECOND_DECIMALS = 3,
    /* How far into an object json_find_event looks for its `ph`. */
    LONGEST_LOOK = 64 << 10,
};

/* An event while it is being read. */
struct draft {
    struct json_tokenizer *tokenizer;
    struct json_tokens *tokens;
    struct json_token *token;
    struct json_rare_members rare; /* set once token->has_rare_members */
};

/* Texts. */

static struct json_text *add_text(struct json_tokenizer *tokenizer, struct key_map *known,
                                  struct bytes text) {
    struct json_text *added = arena_alloc(&tokenizer->texts, sizeof *added);
    if (!added)
        return NULL;
    added->text = arena_copy(&tokenizer->texts, text);
    if (known == &tokenizer->shapes)
        added->form = json_args_form_of(text);
    key_map_put_pointer(known, text, added);
    return added;
}

static ALWAYS_INLINE struct json_text *recall_text(struct json_tokenizer *tokenizer,
                                                   struct key_map *known, struct bytes text) {
    struct json_text *found = key_map_get_pointer(known, text);
    return LIKELY(found) ? found : add_text(tokenizer, known, text);
}

/* Members. */

static ALWAYS_INLINE int64_t read_time(struct json *json) {
    json_peek_char(json);
    uint64_t whole;
    int64_t ns;
    const char *after = json_scan_integer(json->at, json->end, &whole);
    if (!after || __builtin_mul_overflow((int64_t)whole, NS_PER_US, &ns))
        return json_scaled(json, MICROSECOND_DECIMALS);
    json->at = after;
    return ns;
}

/* False if the value is neither text nor a number. */
static ALWAYS_INLINE bool read_task_id(struct json_tokenizer *tokenizer, struct json *json,
                                       struct json_task_id *id) {
    if (json_peek_char(json) == '"') {
        struct bytes text = json_string(json, &tokenizer->scratch);
        id->name = text.data ? recall_text(tokenizer, &tokenizer->names, text) : NULL;
        return true;
    }
    const char *start = json->at;
    struct value value = json_number(json);
    if (UNLIKELY(value.type == VALUE_REAL && fabs(value.real) >= 0x1p63)) {
        struct bytes digits = {start, (size_t)(json->at - start)};
        id->name = recall_text(tokenizer, &tokenizer->names, digits);
    } else if (value.type != VALUE_NULL) {
        int64_t number = value.type == VALUE_INT ? value.integer : (int64_t)value.real;
        /* -1 is how writers say "none". */
        id->number = number == -1 || number == NULL_INT ? 0 : number;
    }
    return value.type != VALUE_NULL;
}

static ALWAYS_INLINE struct json_text *read_name(struct json_tokenizer *tokenizer,
                                                 struct json *json) {
    struct bytes text = json_string(json, &tokenizer->scratch);
    return text.size ? recall_text(tokenizer, &tokenizer->names, text) : NULL;
}

static ALWAYS_INLINE char read_letter(struct json_tokenizer *tokenizer, struct json *json) {
    struct bytes text = json_string(json, &tokenizer->scratch);
    return *(text.size ? text.data : "");
}

static struct json_rare_members *rare_members(struct draft *draft) {
    if (!draft->token->has_rare_members)
        draft->rare = (struct json_rare_members){0};
    draft->token->has_rare_members = true;
    return &draft->rare;
}

/* Absent unless it is text or a number. */
static struct bytes read_id(struct json *json) {
    enum json_type type = json_peek(json);
    struct bytes written = json_skip(json);
    return type == JSON_STRING || type == JSON_NUMBER ? written : NO_BYTES;
}

/* An `id` goes before an `id2`, and a global one before a local one. */
static void read_id2(struct draft *draft, struct json *json) {
    struct json_rare_members *rare = rare_members(draft);
    JSON_FOR_EACH_MEMBER (json, key) {
        struct bytes id = read_id(json);
        bool is_local = bytes_is(key, "local");
        if (!(is_local || bytes_is(key, "global")) ||
            (rare->id.data && !(draft->token->flags & EVENT_LOCAL_ID)))
            continue;
        rare->id = id;
        draft->token->flags &= (uint16_t)~EVENT_LOCAL_ID;
        draft->token->flags |= is_local ? EVENT_LOCAL_ID : 0;
    }
}

static void read_other_member(struct draft *draft, struct json *json, struct bytes key) {
    struct json_token *token = draft->token;
    if (bytes_is(key, "id")) {
        rare_members(draft)->id = read_id(json);
        token->flags &= (uint16_t)~EVENT_LOCAL_ID;
    } else if (bytes_is(key, "tts")) {
        token->thread_ts = read_time(json);
    } else if (bytes_is(key, "tdur")) {
        token->thread_dur = read_time(json);
    } else if (bytes_is(key, "bp")) {
        token->flags |= read_letter(draft->tokenizer, json) == 'e' ? EVENT_BIND_ENCLOSING : 0;
    } else if (bytes_is(key, "s")) {
        char scope = read_letter(draft->tokenizer, json);
        token->flags |= scope == 'g' ? EVENT_GLOBAL_SCOPE : scope == 'p' ? EVENT_PROCESS_SCOPE : 0;
    } else if (bytes_is(key, "id2")) {
        read_id2(draft, json);
    } else if (bytes_is(key, "bind_id")) {
        rare_members(draft)->bind_id = read_id(json);
    } else if (bytes_is(key, "flow_in")) {
        token->flags |= json_int(json) > 0 ? EVENT_FLOW_IN : 0;
    } else if (bytes_is(key, "flow_out")) {
        token->flags |= json_int(json) > 0 ? EVENT_FLOW_OUT : 0;
    } else if (bytes_is(key, "scope")) {
        rare_members(draft)->scope = read_id(json);
    } else if (bytes_is(key, "sf")) {
        rare_members(draft)->stack_frame = read_id(json);
    } else if (bytes_is(key, "stack")) {
        rare_members(draft)->stack = json_skip(json);
    } else {
        json_skip(json);
    }
}

static ALWAYS_INLINE void read_member(struct draft *draft, struct json *json, struct bytes key) {
    struct json_tokenizer *tokenizer = draft->tokenizer;
    struct json_token *token = draft->token;
    if (bytes_is(key, "ph")) {
        token->phase = read_letter(tokenizer, json);
    } else if (bytes_is(key, "ts")) {
        token->ts = read_time(json);
    } else if (bytes_is(key, "pid")) {
        token->flags |= read_task_id(tokenizer, json, &token->pid) ? EVENT_HAS_PID : 0;
    } else if (bytes_is(key, "tid")) {
        token->flags |= read_task_id(tokenizer, json, &token->tid) ? EVENT_HAS_TID : 0;
    } else if (bytes_is(key, "cat")) {
        token->category = read_name(tokenizer, json);
    } else if (bytes_is(key, "dur")) {
        token->dur = read_time(json);
    } else if (bytes_is(key, "name")) {
        token->name = read_name(tokenizer, json);
    } else if (bytes_is(key, "args")) {
        tokenizer->digits.count = 0;
        bool is_object = json_peek_char(json) == '{';
        struct bytes text = json_skip_marking(json, &tokenizer->digits);
        token->args = is_object && text.size > strlen("{}") ? text : NO_BYTES;
    } else {
        read_other_member(draft, json, key);
    }
}

/* Events. */

static ALWAYS_INLINE enum json_args_form split_args(struct draft *draft) {
    struct json_tokenizer *tokenizer = draft->tokenizer;
    struct json_token *token = draft->token;
    if (json_phase_reads_args(token->phase, token->dur))
        return json_args_form_of(token->args);
    struct buffer *numbers = &draft->tokens->numbers;
    size_t before = numbers->size;
    struct bytes shape =
        json_args_split(token->args, &tokenizer->digits, &tokenizer->scratch, numbers);
    token->shape = shape.data ? recall_text(tokenizer, &tokenizer->shapes, shape) : NULL;
    token->numbers_size = (uint32_t)(numbers->size - before);
    return token->shape ? token->shape->form : JSON_ARGS_EMPTY;
}

/* False if it is not a whole event. */
static ALWAYS_INLINE bool read_event(struct draft *draft, struct json *json) {
    struct json_token *token = draft->token;
    /* Set part by part: zeroing it whole compiles to a slow instruction. */
    token->ts = token->dur = token->thread_ts = token->thread_dur = NULL_INT;
    token->pid = token->tid = (struct json_task_id){0};
    token->name = token->category = token->shape = NULL;
    token->args = NO_BYTES;
    token->numbers_size = token->flags = 0;
    token->phase = '\0';
    token->has_rare_members = false;
    bool is_empty = true;
    JSON_FOR_EACH_MEMBER (json, key) {
        read_member(draft, json, key);
        is_empty = false;
    }
    if (UNLIKELY(json->fault))
        return false;
    if (token->args.size && UNLIKELY(split_args(draft) == JSON_ARGS_BROKEN)) {
        /* From one stray quote to the next, whole events pass for a string. */
        if (json_find_event(token->args, 1) != NOT_FOUND)
            return false;
        token->flags |= EVENT_BAD_ARGS;
    }
    if (token->has_rare_members && !VEC_PUSH(&draft->tokens->rare_members, draft->rare))
        return false;
    /* Some writers end the array with {}, so as not to track the last comma. */
    draft->tokens->tokens.count += !is_empty;
    return true;
}

size_t json_tokenize(struct json_tokenizer *tokenizer, struct bytes text, size_t most,
                     struct json_tokens *tokens) {
    struct draft draft = {tokenizer, tokens};
    tokens->tokens.count = tokens->rare_members.count = tokens->numbers.size = 0;
    const char *at = text.data;
    for (const char *end = bytes_end(text); most; most--) {
        while (at < end && (*at == ',' || char_is_space(*at)))
            at++;
        if (at == end || *at != '{' || !VEC_RESERVE(&tokens->tokens, tokens->tokens.count + 1))
            break;
        draft.token = &tokens->tokens.items[tokens->tokens.count];
        struct json json = {.at = at, .end = end};
        if (!read_event(&draft, &json))
            break;
        at = json.at;
    }
    return (size_t)(at - text.data);
}

/* Whether a line starts at `at`, or an object ends just before it. */
static bool follows_event(struct bytes text, size_t at) {
    for (; at && (text.data[at - 1] == ',' || char_is_space(text.data[at - 1])); at--)
        if (text.data[at - 1] == '\n')
            return true;
    return at && text.data[at - 1] == '}';
}

size_t json_find_event(struct bytes text, size_t from) {
    for (size_t gap; (gap = bytes_find_char(bytes_after(text, from), '{')) != NOT_FOUND;) {
        size_t at = from + gap;
        from = at + 1;
        struct json json = json_open(bytes_first(bytes_after(text, at), LONGEST_LOOK));
        if (!follows_event(text, at))
            continue;
        if (json_find_member(&json, "ph"))
            return at;
        if (!json.fault)
            from = (size_t)(json.at - text.data);
    }
    return NOT_FOUND;
}

void json_tokenizer_clear(struct json_tokenizer *tokenizer) {
    key_map_free(&tokenizer->names);
    key_map_free(&tokenizer->shapes);
    arena_free(&tokenizer->texts);
    buffer_free(&tokenizer->scratch);
}

void json_tokens_free(struct json_tokens *tokens) {
    VEC_FREE(&tokens->tokens);
    VEC_FREE(&tokens->rare_members);
    buffer_free(&tokens->numbers);
}
