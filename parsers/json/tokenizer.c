#include "parsers/json/tokenizer.h"

#include <math.h>

#include "base/hash.h"
#include "base/units.h"

enum {
    MICROSECOND_DECIMALS = 3,
    /* How far into an object json_find_event looks for its `ph`. */
    LONGEST_LOOK = 64 << 10,
    FIRST_SLOT_COUNT = 256,
    SLOTS_PER_BUCKET = 4,
};

/* An event while it is being read. */
struct draft {
    struct json_tokenizer *tokenizer;
    struct json_tokens *tokens;
    struct json_token *token;
    struct json_rare_members rare; /* set once token->has_rare_members */
};

/* Texts. */

struct json_text_slot {
    uint64_t hash;
    struct json_text *text;
};

static ALWAYS_INLINE struct json_text_slot *bucket_of(const struct json_text_cache *cache,
                                                      uint64_t hash) {
    return &cache->slots[hash * SLOTS_PER_BUCKET & (cache->slot_count - 1)];
}

static void put_first(struct json_text_cache *cache, struct json_text_slot slot) {
    struct json_text_slot *bucket = bucket_of(cache, slot.hash);
    memmove(bucket + 1, bucket, (SLOTS_PER_BUCKET - 1) * sizeof *bucket);
    *bucket = slot;
}

static bool grow(struct json_text_cache *cache) {
    struct json_text_cache old = *cache;
    size_t count = max_size(2 * old.slot_count, FIRST_SLOT_COUNT);
    struct json_text_slot *slots = mem_zalloc(count, sizeof *slots);
    if (!slots)
        return false;
    *cache = (struct json_text_cache){slots, count, old.added};
    for (size_t i = 0; old.slots && i < old.slot_count; i++)
        if (old.slots[i].text)
            put_first(cache, old.slots[i]);
    mem_free(old.slots);
    return true;
}

static struct json_text *add_text(struct json_tokenizer *tokenizer, struct json_text_cache *cache,
                                  struct bytes text, uint64_t hash) {
    if (cache->added >= cache->slot_count / SLOTS_PER_BUCKET && !grow(cache))
        return NULL;
    struct json_text *added = arena_alloc(&tokenizer->texts, sizeof *added + text.size + 1);
    if (!added)
        return NULL;
    added->size = text.size;
    memcpy(added->data, text.data, text.size);
    if (cache == &tokenizer->shapes)
        added->form = json_args_form_of(text);
    cache->added++;
    put_first(cache, (struct json_text_slot){hash, added});
    return added;
}

static ALWAYS_INLINE struct json_text *
recall_text(struct json_tokenizer *tokenizer, struct json_text_cache *cache, struct bytes text) {
    uint64_t hash = hash_bytes(text);
    const struct json_text_slot *bucket = cache->slots ? bucket_of(cache, hash) : NULL;
    for (size_t i = 0; bucket && i < SLOTS_PER_BUCKET; i++)
        if (bucket[i].hash == hash && bucket[i].text &&
            bytes_equal(json_text_bytes(bucket[i].text), text))
            return bucket[i].text;
    return add_text(tokenizer, cache, text, hash);
}

/* For a member that mostly says what it did in the event before. */
static ALWAYS_INLINE struct json_text *recall_name(struct json_tokenizer *tokenizer,
                                                   struct json_text **last, struct bytes text) {
    if (!*last || !bytes_equal(json_text_bytes(*last), text))
        *last = recall_text(tokenizer, &tokenizer->names, text);
    return *last;
}

/* Members. */

/* Nearly every time is whole microseconds, or has three decimals. */
static ALWAYS_INLINE int64_t read_time(struct json *json) {
    enum {
        SAFE_DIGITS = 16
    };
    uint64_t whole;
    const char *at = json_scan_digits(json->at, json->end, &whole);
    int64_t ns;
    if (at == json->at || at - json->at > SAFE_DIGITS ||
        json->end - at <= MICROSECOND_DECIMALS + 1 ||
        __builtin_mul_overflow((int64_t)whole, NS_PER_US, &ns))
        return json_scaled(json, MICROSECOND_DECIMALS);
    if (*at == '.' && char_is_digit(at[1]) && char_is_digit(at[2]) && char_is_digit(at[3])) {
        ns = saturating_add(ns, (at[1] - '0') * 100 + (at[2] - '0') * 10 + (at[3] - '0'));
        at += MICROSECOND_DECIMALS + 1;
    }
    if (*at != ',' && *at != '}')
        return json_scaled(json, MICROSECOND_DECIMALS);
    json->at = at;
    return ns;
}

/* False if the value is neither text nor a number. */
static ALWAYS_INLINE bool read_task_id(struct json_tokenizer *tokenizer, struct json *json,
                                       struct json_task_id *id) {
    if (json_peek_char(json) == '"') {
        struct bytes text = json_string(json, &tokenizer->scratch);
        id->name = text.data ? recall_name(tokenizer, &tokenizer->last_task_name, text) : NULL;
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

static ALWAYS_INLINE char read_letter(struct json_tokenizer *tokenizer, struct json *json) {
    const char *at = json->at;
    if (LIKELY(json->end - at >= 3 && at[0] == '"' && at[2] == '"' && char_is_letter(at[1]))) {
        json->at += 3;
        return at[1];
    }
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

enum member {
    MEMBER_NONE, /* what precedes the first */
    MEMBER_UNKNOWN,
    MEMBER_PH,
    MEMBER_TS,
    MEMBER_DUR,
    MEMBER_PID,
    MEMBER_TID,
    MEMBER_NAME,
    MEMBER_CAT,
    MEMBER_ARGS,
    MEMBER_ID,
    MEMBER_ID2,
    MEMBER_TTS,
    MEMBER_TDUR,
    MEMBER_BP,
    MEMBER_S,
    MEMBER_BIND_ID,
    MEMBER_FLOW_IN,
    MEMBER_FLOW_OUT,
    MEMBER_SCOPE,
    MEMBER_SF,
    MEMBER_STACK,
    MEMBER_COUNT
};

_Static_assert((int)MEMBER_COUNT <= (int)JSON_KNOWN_MEMBERS, "each member has its lead-ins");

static enum member member_named(struct bytes key) {
    static const char keys[MEMBER_COUNT][sizeof "flow_out"] = {[MEMBER_PH] = "ph",
                                                               [MEMBER_TS] = "ts",
                                                               [MEMBER_DUR] = "dur",
                                                               [MEMBER_PID] = "pid",
                                                               [MEMBER_TID] = "tid",
                                                               [MEMBER_NAME] = "name",
                                                               [MEMBER_CAT] = "cat",
                                                               [MEMBER_ARGS] = "args",
                                                               [MEMBER_ID] = "id",
                                                               [MEMBER_ID2] = "id2",
                                                               [MEMBER_TTS] = "tts",
                                                               [MEMBER_TDUR] = "tdur",
                                                               [MEMBER_BP] = "bp",
                                                               [MEMBER_S] = "s",
                                                               [MEMBER_BIND_ID] = "bind_id",
                                                               [MEMBER_FLOW_IN] = "flow_in",
                                                               [MEMBER_FLOW_OUT] = "flow_out",
                                                               [MEMBER_SCOPE] = "scope",
                                                               [MEMBER_SF] = "sf",
                                                               [MEMBER_STACK] = "stack"};
    for (int member = MEMBER_UNKNOWN + 1; key.size && member < MEMBER_COUNT; member++)
        if (key.data[0] == keys[member][0] && bytes_is(key, keys[member]))
            return member;
    return MEMBER_UNKNOWN;
}

/* The slow path of next_member. */
static enum member learn_member(struct json_lead_in *known, struct json *json) {
    const char *start = json->at;
    struct bytes key = NO_BYTES;
    if (!json_next_member(json, &key))
        return MEMBER_NONE;
    json_peek_char(json);
    enum member member = member_named(key);
    size_t size = (size_t)(json->at - start);
    if (size <= sizeof known->words) {
        memmove(known + 1, known, (JSON_LEAD_INS - 1) * sizeof *known);
        *known = (struct json_lead_in){.size = (uint8_t)size, .member = (uint8_t)member};
        memcpy(known->words, start, size);
        memset(known->masks, UINT8_MAX, size);
    }
    return member;
}

/* Moves to the next member's value. MEMBER_NONE at the end of the object, or after a fault. */
static ALWAYS_INLINE enum member next_member(struct json_tokenizer *tokenizer, struct json *json,
                                             enum member last) {
    struct json_lead_in *known = tokenizer->lead_ins[last];
    uint64_t words[2];
    if (UNLIKELY((size_t)(json->end - json->at) < sizeof words))
        return learn_member(known, json);
    if (*json->at == '}') {
        json->at++;
        return MEMBER_NONE;
    }
    memcpy(words, json->at, sizeof words);
    for (const struct json_lead_in *next = known; next < known + JSON_LEAD_INS && next->size;
         next++) {
        if ((words[0] & next->masks[0]) == next->words[0] &&
            (words[1] & next->masks[1]) == next->words[1]) {
            json->at += next->size;
            json->just_entered = false;
            return next->member;
        }
    }
    return learn_member(known, json);
}

static void read_rare_member(struct draft *draft, struct json *json, enum member member) {
    struct json_token *token = draft->token;
    if (member == MEMBER_ID) {
        rare_members(draft)->id = read_id(json);
        token->flags &= (uint16_t)~EVENT_LOCAL_ID;
    } else if (member == MEMBER_BP) {
        token->flags |= read_letter(draft->tokenizer, json) == 'e' ? EVENT_BIND_ENCLOSING : 0;
    } else if (member == MEMBER_S) {
        char scope = read_letter(draft->tokenizer, json);
        token->flags |= scope == 'g' ? EVENT_GLOBAL_SCOPE : scope == 'p' ? EVENT_PROCESS_SCOPE : 0;
    } else if (member == MEMBER_TTS) {
        token->thread_ts = read_time(json);
    } else if (member == MEMBER_TDUR) {
        token->thread_dur = read_time(json);
    } else if (member == MEMBER_ID2) {
        read_id2(draft, json);
    } else if (member == MEMBER_BIND_ID) {
        rare_members(draft)->bind_id = read_id(json);
    } else if (member == MEMBER_FLOW_IN) {
        token->flags |= json_int(json) > 0 ? EVENT_FLOW_IN : 0;
    } else if (member == MEMBER_FLOW_OUT) {
        token->flags |= json_int(json) > 0 ? EVENT_FLOW_OUT : 0;
    } else if (member == MEMBER_SCOPE) {
        rare_members(draft)->scope = read_id(json);
    } else if (member == MEMBER_SF) {
        rare_members(draft)->stack_frame = read_id(json);
    } else if (member == MEMBER_STACK) {
        rare_members(draft)->stack = json_skip(json);
    } else {
        json_skip(json);
    }
}

static ALWAYS_INLINE void read_member(struct draft *draft, struct json *json, enum member member) {
    struct json_tokenizer *tokenizer = draft->tokenizer;
    struct json_token *token = draft->token;
    struct bytes text;
    switch (member) {
    case MEMBER_PH:
        token->phase = read_letter(tokenizer, json);
        break;
    case MEMBER_TS:
        token->ts = read_time(json);
        break;
    case MEMBER_DUR:
        token->dur = read_time(json);
        break;
    case MEMBER_PID:
        token->flags |= read_task_id(tokenizer, json, &token->pid) ? EVENT_HAS_PID : 0;
        break;
    case MEMBER_TID:
        token->flags |= read_task_id(tokenizer, json, &token->tid) ? EVENT_HAS_TID : 0;
        break;
    case MEMBER_NAME:
        text = json_string(json, &tokenizer->scratch);
        token->name = text.size ? recall_text(tokenizer, &tokenizer->names, text) : NULL;
        break;
    case MEMBER_CAT:
        text = json_string(json, &tokenizer->scratch);
        token->category =
            text.size ? recall_name(tokenizer, &tokenizer->last_category, text) : NULL;
        break;
    case MEMBER_ARGS:
        tokenizer->digits.count = 0;
        text = json_skip_marking(json, &tokenizer->digits);
        token->args = text.size > strlen("{}") && text.data[0] == '{' ? text : NO_BYTES;
        break;
    default:
        read_rare_member(draft, json, member);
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

static int64_t number_of_id(struct bytes written) {
    uint64_t bits;
    int64_t number;
    if (!written.size)
        return NULL_INT;
    if (written.data[0] != '"')
        return bytes_to_int(written, &number) ? number : NULL_INT;
    return bytes_to_hex((struct bytes){written.data + 1, written.size - 2}, &bits) ? (int64_t)bits
                                                                                   : NULL_INT;
}

static bool add_rare_members(struct draft *draft) {
    draft->rare.id_number = number_of_id(draft->rare.id);
    draft->rare.bind_id_number = number_of_id(draft->rare.bind_id);
    return VEC_PUSH(&draft->tokens->rare_members, draft->rare);
}

/* Its opening brace has been taken. False if it is not a whole event. */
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
    for (enum member member = MEMBER_NONE;
         (member = next_member(draft->tokenizer, json, member));) {
        read_member(draft, json, member);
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
    if (token->has_rare_members && !add_rare_members(draft))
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
        struct json json = {.at = at + 1, .end = end, .depth = 1, .just_entered = true};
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
    mem_free(tokenizer->names.slots);
    mem_free(tokenizer->shapes.slots);
    arena_free(&tokenizer->texts);
    buffer_free(&tokenizer->scratch);
    *tokenizer = (struct json_tokenizer){0};
}

void json_tokens_free(struct json_tokens *tokens) {
    VEC_FREE(&tokens->tokens);
    VEC_FREE(&tokens->rare_members);
    buffer_free(&tokens->numbers);
}
