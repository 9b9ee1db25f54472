/* A record is the stencil's id as a varint, and then each number's text followed by a space.
 * Numbers beyond those that the scan marked stay in the stencil.
 *
 * A stencil that proves common is also flattened, once, so that reading its args parses nothing
 * but the numbers. */
#include "parsers/trackers/json_args.h"

#include "base/varint.h"

enum {
    USES_WORTH_FLATTENING = 8,
    /* Flattened args take more memory than their text, so a large object stays text. */
    MAX_FLATTENED_ARGS = 256,
    MAX_FLATTENED_KEY_SIZE = 256,
};

struct stencil {
    uint32_t first_arg; /* in stencils.args */
    uint16_t arg_count; /* 0 unless it has been flattened */
    uint8_t uses;       /* counted up to USES_WORTH_FLATTENING */
    bool has_values;
};

struct stencils {
    struct bytes root_key;
    struct string_pool texts;
    VEC(struct stencil) by_id;
    VEC(struct arg) args; /* their texts are in the trace's pool */
};

/* Reading. */

/* Puts a record's numbers back into the args of its stencil. */
struct filling {
    struct bytes numbers; /* those not yet used */
    const struct arg_visitor *visitor;
};

static ALWAYS_INLINE void fill(void *context, const struct arg *arg) {
    struct filling *filling = context;
    const struct arg_visitor *visitor = filling->visitor;
    bool wanted = !visitor->only_key.data || bytes_equal(arg->key, visitor->only_key);
    if (arg->type != ARG_INT || !filling->numbers.size) {
        if (wanted)
            visitor->visit(visitor->context, arg);
        return;
    }
    size_t size = 0;
    while (filling->numbers.data[size] != ' ')
        size++;
    struct json number = json_open(filling->numbers);
    filling->numbers = bytes_after(filling->numbers, size + 1);
    if (!wanted)
        return;
    struct arg filled = *arg;
    filled.value = json_number(&number);
    filled.type = filled.value.type == VALUE_INT ? ARG_INT : ARG_REAL;
    if (filled.value.type != VALUE_NULL)
        visitor->visit(visitor->context, &filled);
}

static void visit_stencil(const struct stencils *stencils, string_id id,
                          const struct arg_visitor *visitor) {
    json_args_visit(stencils->root_key, NO_BYTES, string_pool_get(&stencils->texts, id), visitor);
}

static void decode(const void *state, struct bytes record, const struct arg_visitor *visitor) {
    const struct stencils *stencils = state;
    const char *numbers = record.data;
    string_id id = (string_id)varint_take(&numbers);
    struct filling filling = {bytes_after(record, (size_t)(numbers - record.data)), visitor};
    struct stencil stencil = stencils->by_id.items[id];
    if (!stencil.arg_count)
        visit_stencil(stencils, id, &(struct arg_visitor){fill, &filling});
    for (size_t i = 0; i < stencil.arg_count; i++)
        fill(&filling, &stencils->args.items[stencil.first_arg + i]);
}

/* Writing. */

static void destroy_stencils(void *state) {
    struct stencils *stencils = state;
    string_pool_free(&stencils->texts);
    VEC_FREE(&stencils->by_id);
    VEC_FREE(&stencils->args);
    mem_free(stencils);
}

void json_args_init(struct json_args *packer, struct trace *trace, const char *root_key) {
    packer->trace = trace;
    packer->stencils = mem_zalloc(1, sizeof *packer->stencils);
    if (!packer->stencils)
        return;
    packer->stencils->root_key = bytes_of(root_key);
    packer->decoder = arg_store_add_decoder(
        &trace->args, (struct arg_decoder){decode, packer->stencils, destroy_stencils});
    if (packer->decoder == UINT32_MAX)
        packer->stencils = NULL;
}

void json_args_free(struct json_args *packer) {
    buffer_free(&packer->stencil);
    buffer_free(&packer->record);
}

struct flattening {
    struct json_args *packer;
    size_t count;
    bool too_large;
};

static string_id move_to_pool(struct trace *trace, struct bytes *text) {
    string_id id = trace_intern(trace, *text);
    *text = trace_text(trace, id);
    return id;
}

static void keep_arg(void *context, const struct arg *arg) {
    struct flattening *flattening = context;
    struct trace *trace = flattening->packer->trace;
    flattening->too_large |=
        ++flattening->count > MAX_FLATTENED_ARGS || arg->key.size > MAX_FLATTENED_KEY_SIZE;
    if (flattening->too_large)
        return;
    struct arg kept = *arg;
    kept.key_id = move_to_pool(trace, &kept.key);
    kept.flat_key_id = move_to_pool(trace, &kept.flat_key);
    if (kept.value.type == VALUE_TEXT)
        kept.text_id = move_to_pool(trace, &kept.value.bytes);
    VEC_PUSH(&flattening->packer->stencils->args, kept);
}

static void flatten(struct json_args *packer, string_id id) {
    struct stencils *stencils = packer->stencils;
    size_t first = stencils->args.count;
    struct flattening flattening = {packer};
    visit_stencil(stencils, id, &(struct arg_visitor){keep_arg, &flattening});
    if (flattening.too_large || first > UINT32_MAX)
        stencils->args.count = first;
    stencils->by_id.items[id].first_arg = (uint32_t)first;
    stencils->by_id.items[id].arg_count = (uint16_t)(stencils->args.count - first);
}

static bool holds_value(struct json *json) {
    enum json_type type = json_peek(json);
    if (type == JSON_OBJECT) {
        JSON_FOR_EACH_MEMBER (json, key)
            if (holds_value(json))
                return true;
    } else if (type == JSON_ARRAY) {
        JSON_FOR_EACH_ITEM (json)
            if (holds_value(json))
                return true;
    } else {
        return json_skip(json).data && type != JSON_NULL;
    }
    return false;
}

/* NULL_STRING if it holds no value. */
static string_id intern_stencil(struct json_args *packer, struct bytes text) {
    struct stencils *stencils = packer->stencils;
    string_id id = string_pool_intern(&stencils->texts, text);
    if (!id || !VEC_EXTEND(&stencils->by_id, (size_t)id + 1))
        return NULL_STRING;
    struct stencil *stencil = &stencils->by_id.items[id];
    if (UNLIKELY(stencil->uses < USES_WORTH_FLATTENING)) {
        struct json json = json_open(text);
        if (++stencil->uses == 1)
            stencil->has_values = holds_value(&json) || json.fault == JSON_TOO_DEEP;
        else if (stencil->uses == USES_WORTH_FLATTENING)
            flatten(packer, id);
    }
    return stencil->has_values ? id : NULL_STRING;
}

static ALWAYS_INLINE bool is_number_char(char c) {
    return char_is_digit(c) ||
           (c != ',' && (c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'));
}

struct bytes json_args_pack(struct json_args *packer, struct bytes object,
                            const struct json_marks *digits) {
    char *stencil = buffer_room(&packer->stencil, object.size);
    char *record = buffer_room(&packer->record, VARINT_MAX_SIZE + object.size);
    if (!stencil || !record || !packer->stencils)
        return NO_BYTES;
    char *numbers = record + VARINT_MAX_SIZE;
    char *numbers_end = numbers;
    char *stencil_end = stencil;
    const char *copied = object.data;
    for (size_t i = 0; i < digits->count; i++) {
        const char *at = digits->at[i];
        if (at < copied) /* a fraction or exponent of the number before */
            continue;
        at -= at[-1] == '-';
        stencil_end = mempcpy(stencil_end, copied, (size_t)(at - copied));
        *stencil_end++ = '0';
        while (is_number_char(*at)) /* the object's closing brace ends it at the latest */
            *numbers_end++ = *at++;
        *numbers_end++ = ' ';
        copied = at;
    }
    stencil_end = mempcpy(stencil_end, copied, (size_t)(object.data + object.size - copied));

    string_id id = intern_stencil(packer, (struct bytes){stencil, (size_t)(stencil_end - stencil)});
    if (!id)
        return NO_BYTES;
    size_t id_size = (size_t)(varint_write(record, id) - record);
    record = memmove(numbers - id_size, record, id_size);
    return (struct bytes){record, (size_t)(numbers_end - record)};
}
