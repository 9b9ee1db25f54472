#include "parsers/android/local_time.h"

#include "base/calendar.h"
#include "base/units.h"

/* Takes exactly `digits` digits, and then `separator`. */
static bool take_digits(struct bytes *text, size_t digits, const char *separator, int *number) {
    struct bytes rest = bytes_after(*text, digits);
    if (text->size < digits || !bytes_take_prefix(&rest, separator))
        return false;
    int value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (!char_is_digit(text->data[i]))
            return false;
        value = value * 10 + (text->data[i] - '0');
    }
    *number = value;
    *text = rest;
    return true;
}

static int64_t take_fraction(struct bytes *text) {
    int64_t ns = 0;
    if (bytes_take_prefix(text, "."))
        for (int digit, scale = (int)NS_PER_SECOND / 10; take_digits(text, 1, "", &digit);
             scale /= 10)
            ns += (int64_t)digit * scale;
    return ns;
}

bool local_time_take(struct bytes *text, struct local_time *time) {
    struct bytes rest = *text;
    int hour;
    int minute;
    int second;
    *time = (struct local_time){0};
    take_digits(&rest, 4, "-", &time->year);
    bool has_date = take_digits(&rest, 2, "-", &time->month);
    if (has_date && (!take_digits(&rest, 2, " ", &time->day) || !time->month || !time->day))
        return false;
    if ((time->year && !has_date) || !take_digits(&rest, 2, ":", &hour) ||
        !take_digits(&rest, 2, ":", &minute) || !take_digits(&rest, 2, "", &second))
        return false;
    time->ns = ((hour * 60 + minute) * 60 + second) * NS_PER_SECOND + take_fraction(&rest);
    *text = rest;
    return true;
}

int64_t local_time_take_zone(struct bytes *text) {
    struct bytes rest = *text;
    bool is_ahead = bytes_take_prefix(&rest, " +");
    int hours;
    int minutes;
    if (!(is_ahead || bytes_take_prefix(&rest, " -")) || !take_digits(&rest, 2, "", &hours) ||
        !take_digits(&rest, 2, "", &minutes))
        return NULL_INT;
    *text = rest;
    return (is_ahead ? NS_PER_SECOND : -NS_PER_SECOND) * 60 * (hours * 60 + minutes);
}

int64_t local_time_take_seconds(struct bytes *text) {
    size_t size = 0;
    while (size < text->size && char_is_digit(text->data[size]))
        size++;
    int64_t seconds;
    struct bytes rest = bytes_after(*text, size);
    if (!bytes_starts_with(rest, ".") || !bytes_to_int(bytes_first(*text, size), &seconds))
        return NULL_INT;
    *text = rest;
    return saturating_add(saturating_mul(seconds, NS_PER_SECOND), take_fraction(text));
}

int64_t local_time_ns(struct local_time time) {
    int64_t seconds = date_start_seconds((struct date){time.year, time.month, time.day});
    return saturating_add(saturating_mul(seconds, NS_PER_SECOND), time.ns);
}

struct local_time local_time_at(int64_t ns) {
    int64_t ns_of_day;
    struct date date = date_at(ns, &ns_of_day);
    return (struct local_time){date.year, date.month, date.day, ns_of_day};
}
