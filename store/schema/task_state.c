#include "store/schema/task_state.h"

/* The letter of each bit, from the lowest. The bit after them means "preempted". */
static const char letters_of_layout[][TASK_STATE_MAX_LETTERS] = {
    [TASK_STATES_4_4] = "SDTtXZxKWPN",
    [TASK_STATES_4_8] = "SDTtXZxKWPNn",
    [TASK_STATES_4_14] = "SDTtXZPI",
};

enum {
    /* Before 4.14, an idle kernel thread is D with N ("no load"). */
    OLD_IDLE = 0x402,
    OLD_NO_LOAD = 0x400,
    PREEMPTED_4_4 = 0x800,
    PREEMPTED_4_8 = 0x1000,
    IDLE_4_14 = 0x80,
    PREEMPTED_4_14 = 0x100,
};

enum task_state_layout task_state_layout_of(struct bytes system, struct bytes release) {
    int64_t major;
    int64_t minor;
    if (!bytes_is(system, "Linux") || !bytes_to_int(bytes_take_until(&release, '.'), &major))
        return TASK_STATES_4_4;
    size_t digits = 0;
    while (digits < release.size && char_is_digit(release.data[digits]))
        digits++;
    if (!bytes_to_int(bytes_first(release, digits), &minor) || major < 4)
        return TASK_STATES_4_4;
    if (major > 4 || minor >= 14)
        return TASK_STATES_4_14;
    return minor >= 8 ? TASK_STATES_4_8 : TASK_STATES_4_4;
}

struct bytes task_state_format(uint16_t state, enum task_state_layout layout,
                               char letters[TASK_STATE_MAX_LETTERS]) {
    const char *names = letters_of_layout[layout];
    size_t bit_count = strlen(names);
    unsigned preempted = 1U << bit_count;
    if (state == TASK_STATE_INVALID || (layout == TASK_STATES_4_14 && state >= 2 * preempted))
        return NO_BYTES;
    if (layout != TASK_STATES_4_14 && state % preempted == OLD_IDLE)
        return BYTES("I");
    size_t size = 0;
    for (size_t bit = 0; bit < bit_count; bit++)
        /* A task that is merely new ("n") is runnable. */
        if (state >> bit & 1 && names[bit] != 'n')
            letters[size++] = names[bit];
    if (!size)
        return state & preempted ? BYTES("R+") : BYTES("R");
    return (struct bytes){letters, size};
}

/* No kernel reports any of these bits alone, except with the meaning that is taken here. */
static uint16_t parse_number(int64_t number) {
    if (number == PREEMPTED_4_14 || number == OLD_NO_LOAD || number == PREEMPTED_4_8)
        return PREEMPTED_4_4;
    if (number == IDLE_4_14)
        return OLD_IDLE;
    return number >= 0 && number < TASK_STATE_INVALID ? (uint16_t)number : TASK_STATE_INVALID;
}

uint16_t task_state_parse(struct bytes text) {
    if (bytes_is(text, "R"))
        return 0;
    if (bytes_is(text, "R+"))
        return PREEMPTED_4_4;
    int64_t number;
    if (text.size && char_is_digit(text.data[0]) && bytes_to_int(text, &number))
        return parse_number(number);
    unsigned state = 0;
    for (size_t i = 0; i < text.size; i++) {
        size_t bit = bytes_find_char(bytes_of(letters_of_layout[TASK_STATES_4_4]), text.data[i]);
        if (bit != NOT_FOUND)
            state |= 1U << bit;
        else if (text.data[i] == 'I')
            state |= OLD_IDLE;
        else if (text.data[i] != '|')
            return TASK_STATE_INVALID;
    }
    return state ? (uint16_t)state : TASK_STATE_INVALID;
}
