#include "parsers/input/json_cursor.h"

#include <math.h>

bool json_fail(struct json *json, enum json_fault fault) {
    if (!json->fault)
        json->fault = fault;
    json->end = json->at;
    return false;
}

const char *json_fault_text(enum json_fault fault) {
    static const char *const texts[] = {
        [JSON_OK] = "no fault",
        [JSON_TRUNCATED] = "the JSON ends too soon",
        [JSON_BAD_SYNTAX] = "bad JSON syntax",
        [JSON_TOO_DEEP] = "the JSON is nested too deeply",
    };
    return texts[fault];
}

/* Words: the values that are neither strings, containers nor digits. */

static const struct word {
    const char *text;
    enum json_type type;
    double number;
} words[] = {
    {"true", JSON_BOOL, 1},
    {"false", JSON_BOOL, 0},
    {"null", JSON_NULL, NAN},
    /* As Python and JavaScript write them, and then as printf does. */
    {"NaN", JSON_NUMBER, NAN},
    {"Infinity", JSON_NUMBER, INFINITY},
    {"-Infinity", JSON_NUMBER, -INFINITY},
    {"nan", JSON_NUMBER, NAN},
    {"-nan", JSON_NUMBER, NAN},
    {"inf", JSON_NUMBER, INFINITY},
    {"-inf", JSON_NUMBER, -INFINITY},
};

/* The word at the cursor, or NULL after a fault. */
static const struct word *peek_word(struct json *json) {
    struct bytes rest = {json->at, (size_t)(json->end - json->at)};
    enum json_fault fault = JSON_BAD_SYNTAX;
    for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
        if (bytes_starts_with(rest, words[i].text))
            return &words[i];
        if (bytes_equal(rest, bytes_first(bytes_of(words[i].text), rest.size)))
            fault = JSON_TRUNCATED;
    }
    json_fail(json, fault);
    return NULL;
}

static const struct word *take_word(struct json *json) {
    const struct word *word = peek_word(json);
    if (word)
        json->at += strlen(word->text);
    return word;
}

/* Numbers. */

enum {
    EXPONENT_LIMIT = 1 << 20, /* far beyond any double; it keeps sums of exponents in range */
    EXACT_POWER_LIMIT = 22,   /* the largest power of ten that a double holds exactly */
    UINT64_POWER_LIMIT = 19,
};

#define EXACT_DOUBLE_LIMIT ((uint64_t)1 << 53)
#define DIGITS_LIMIT ((UINT64_MAX - 9) / 10)

/* A number as digits * 10^exponent. Digits beyond the first 19 or 20 are dropped. */
struct decimal {
    uint64_t digits;
    int64_t exponent;
    bool negative;
    bool integer; /* it was written with neither point nor exponent */
};

static ALWAYS_INLINE bool at_digits(const struct json *json) {
    const char *at = json->at + (json->at < json->end && *json->at == '-');
    return at < json->end && char_is_digit(*at);
}

/* Adds a run of digits. Each that is kept moves the exponent by `step`. */
static ALWAYS_INLINE const char *read_digits(const char *at, const char *end,
                                             struct decimal *decimal, int step) {
    for (; at < end && char_is_digit(*at); at++) {
        bool kept = decimal->digits <= DIGITS_LIMIT;
        if (LIKELY(kept))
            decimal->digits = decimal->digits * 10 + (uint64_t)(*at - '0');
        decimal->exponent += step + !kept;
    }
    return at;
}

/* `at` follows the E. */
static const char *read_exponent(struct json *json, const char *at, struct decimal *decimal) {
    bool negative = at < json->end && *at == '-';
    at += at < json->end && (*at == '-' || *at == '+');
    if (at == json->end || !char_is_digit(*at)) {
        json_fail(json, at == json->end ? JSON_TRUNCATED : JSON_BAD_SYNTAX);
        return json->at;
    }
    int64_t exponent = 0;
    for (; at < json->end && char_is_digit(*at); at++)
        exponent = min_int(exponent * 10 + (*at - '0'), EXPONENT_LIMIT);
    decimal->exponent += negative ? -exponent : exponent;
    return at;
}

/* The cursor is at_digits. */
static ALWAYS_INLINE struct decimal take_decimal(struct json *json) {
    struct decimal decimal = {.negative = *json->at == '-', .integer = true};
    const char *at = read_digits(json->at + decimal.negative, json->end, &decimal, 0);
    if (at < json->end && *at == '.') {
        decimal.integer = false;
        at = read_digits(at + 1, json->end, &decimal, -1);
    }
    if (UNLIKELY(at < json->end && char_to_lower(*at) == 'e')) {
        decimal.integer = false;
        at = read_exponent(json, at + 1, &decimal);
    }
    json->at = at;
    /* Inside a container, the text may have been cut between two digits. */
    if (UNLIKELY(at == json->end && json->depth))
        json_fail(json, JSON_TRUNCATED);
    return decimal;
}

static double decimal_to_real(struct decimal decimal, struct bytes text) {
    static const double powers[EXACT_POWER_LIMIT + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    double real = (double)decimal.digits;
    /* One operation on two exact doubles rounds correctly, and is much quicker than strtod. */
    if (decimal.digits <= EXACT_DOUBLE_LIMIT && decimal.exponent <= 0 &&
        decimal.exponent >= -EXACT_POWER_LIMIT) {
        real /= powers[-decimal.exponent];
        return decimal.negative ? -real : real;
    }
    return bytes_to_real(text, &real) ? real : NAN;
}

/* Rounds halves away from zero. NULL_INT if it does not fit. */
static ALWAYS_INLINE int64_t decimal_to_int(struct decimal decimal) {
    uint64_t size = decimal.digits;
    if (decimal.exponent < -UINT64_POWER_LIMIT - 1)
        return 0;
    for (int64_t i = 0; size && i < decimal.exponent; i++)
        if (__builtin_mul_overflow(size, 10, &size))
            return NULL_INT;
    for (int64_t i = decimal.exponent; i < 0; i++)
        size = size / 10 + (i == -1 && size % 10 >= 5);
    if (size > INT64_MAX)
        return NULL_INT;
    return decimal.negative ? -(int64_t)size : (int64_t)size;
}

struct value json_any_number(struct json *json) {
    json_peek_char(json);
    if (UNLIKELY(!at_digits(json))) {
        enum json_type type = json_peek(json);
        const struct word *word = type == JSON_BOOL || type == JSON_NUMBER ? peek_word(json) : NULL;
        json_skip(json);
        if (!word)
            return NULL_VALUE;
        return type == JSON_BOOL ? value_int((int64_t)word->number) : value_real(word->number);
    }
    const char *start = json->at;
    struct decimal decimal = take_decimal(json);
    if (UNLIKELY(json->fault))
        return NULL_VALUE;
    if (LIKELY(decimal.integer && !decimal.exponent &&
               decimal.digits <= (uint64_t)INT64_MAX + decimal.negative))
        return value_int((int64_t)(decimal.negative ? -decimal.digits : decimal.digits));
    return value_real(decimal_to_real(decimal, (struct bytes){start, (size_t)(json->at - start)}));
}

int64_t json_int(struct json *json) {
    struct value number = json_number(json);
    if (number.type == VALUE_REAL)
        return saturating_from_real(number.real);
    return number.type == VALUE_INT ? number.integer : NULL_INT;
}

double json_real(struct json *json) {
    struct value number = json_number(json);
    if (number.type == VALUE_INT)
        return (double)number.integer;
    return number.type == VALUE_REAL ? number.real : NAN;
}

static ALWAYS_INLINE int64_t take_scaled(struct json *json, int decimals) {
    struct decimal decimal = take_decimal(json);
    decimal.exponent += decimals;
    return json->fault ? NULL_INT : decimal_to_int(decimal);
}

int64_t json_scaled(struct json *json, int decimals) {
    char first = json_peek_char(json);
    if (LIKELY(at_digits(json)))
        return take_scaled(json, decimals);
    if (first != '"') {
        json_skip(json);
        return NULL_INT;
    }
    bool has_escapes = false;
    struct json inner = json_open(bytes_trim(json_take_quoted(json, &has_escapes)));
    int64_t scaled = at_digits(&inner) ? take_scaled(&inner, decimals) : NULL_INT;
    return inner.at == inner.end ? scaled : NULL_INT;
}

/* Strings. */

enum {
    CODE_UNIT_SIZE = sizeof "\\u0000" - 1,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    FIRST_ASTRAL = 0x10000,
    REPLACEMENT_CHARACTER = 0xfffd,
};

static bool take_code_unit(struct bytes *rest, uint64_t *unit) {
    struct bytes escape = bytes_first(*rest, CODE_UNIT_SIZE);
    if (escape.size != CODE_UNIT_SIZE || !bytes_take_prefix(&escape, "\\u") ||
        !bytes_to_hex(escape, unit))
        return false;
    *rest = bytes_after(*rest, CODE_UNIT_SIZE);
    return true;
}

static bool take_code_point(struct bytes *rest, uint64_t *point) {
    if (!take_code_unit(rest, point))
        return false;
    if (*point < HIGH_SURROGATE || *point >= LOW_SURROGATE + (1 << SURROGATE_BITS))
        return true;
    struct bytes after = *rest;
    uint64_t low = 0;
    if (*point < LOW_SURROGATE && take_code_unit(&after, &low) &&
        (low - LOW_SURROGATE) >> SURROGATE_BITS == 0) {
        *point = FIRST_ASTRAL + ((*point - HIGH_SURROGATE) << SURROGATE_BITS) + low - LOW_SURROGATE;
        *rest = after;
    } else {
        *point = REPLACEMENT_CHARACTER;
    }
    return true;
}

static char *write_utf8(char *to, uint64_t point) {
    static const uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= FIRST_ASTRAL);
    *to++ = (char)(lead_bits[following] | point >> 6 * following);
    while (following--)
        *to++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    return to;
}

/* `rest` starts with a backslash. No escape is shorter than what it stands for. */
static char *write_escape(char *to, struct bytes *rest) {
    static const char meanings[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (rest->size > 1 && meanings[(uint8_t)rest->data[1]]) {
        *to = meanings[(uint8_t)rest->data[1]];
        *rest = bytes_after(*rest, 2);
        return to + 1;
    }
    uint64_t point;
    if (take_code_point(rest, &point))
        return write_utf8(to, point);
    *to = '\\';
    *rest = bytes_after(*rest, 1);
    return to + 1;
}

struct bytes json_unescape(struct bytes raw, struct buffer *scratch) {
    size_t plain = bytes_find_char(raw, '\\');
    if (plain == NOT_FOUND)
        return raw;
    scratch->size = 0;
    char *to = buffer_room(scratch, raw.size);
    if (!to)
        return BYTES("");
    for (; plain != NOT_FOUND; plain = bytes_find_char(raw, '\\')) {
        to = copy_past(to, raw.data, plain);
        raw = bytes_after(raw, plain);
        to = write_escape(to, &raw);
    }
    to = copy_past(to, raw.data, raw.size);
    scratch->size = (size_t)(to - scratch->data);
    return buffer_bytes(scratch);
}

/* Values of any type. */

enum json_type json_peek(struct json *json) {
    switch (json_peek_char(json)) {
    case '"':
        return JSON_STRING;
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    default:
        if (at_digits(json))
            return JSON_NUMBER;
        const struct word *word = peek_word(json);
        return word ? word->type : JSON_NONE;
    }
}

struct bytes json_skip_marking(struct json *json, struct json_marks *digits) {
    char first = json_peek_char(json);
    const char *start = json->at;
    if (first == '{' || first == '[') {
        const char *after = json_scan_container(start, json->end, digits);
        if (after)
            json->at = after;
        else
            json_fail(json, JSON_TRUNCATED);
    } else if (first == '"') {
        bool has_escapes = false;
        json_take_quoted(json, &has_escapes);
    } else if (at_digits(json)) {
        take_decimal(json);
    } else {
        take_word(json);
    }
    return json->fault ? NO_BYTES : (struct bytes){start, (size_t)(json->at - start)};
}

bool json_skip_strictly(struct json *json) {
    enum json_type type = json_peek(json);
    bool holds_value = false;
    if (type == JSON_OBJECT && json->depth < JSON_MAX_DEPTH) {
        JSON_FOR_EACH_MEMBER (json, key)
            holds_value |= json_skip_strictly(json);
    } else if (type == JSON_ARRAY && json->depth < JSON_MAX_DEPTH) {
        JSON_FOR_EACH_ITEM (json)
            holds_value |= json_skip_strictly(json);
    } else {
        holds_value = json_skip(json).data && type != JSON_NULL;
    }
    return holds_value;
}

bool json_enter(struct json *json, char bracket) {
    if (json_peek_char(json) != bracket) {
        json_skip(json);
        return false;
    }
    if (json->depth == JSON_MAX_DEPTH)
        return json_fail(json, JSON_TOO_DEEP);
    json->at++;
    json->depth++;
    json->just_entered = true;
    return true;
}

bool json_find_member(struct json *json, const char *key) {
    JSON_FOR_EACH_MEMBER (json, member) {
        if (bytes_is(member, key))
            return true;
        json_skip(json);
    }
    return false;
}
