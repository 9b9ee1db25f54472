#include "parsers/android/battery_history.h"

#include <inttypes.h>

#include "base/units.h"
#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "parsers/trackers/track_lanes.h"

enum {
    MICRO_PER_MILLI = 1000,
    SCREEN_OFF = 1,
    SCREEN_ON = 2,
    /* Before this version, the end of a wakelock did not say which one it was. */
    FIRST_VERSION_WITH_WAKELOCKS = 36,
};

DEFINE_STAT(battery_history_malformed, STAT_ERROR,
            "Lines of a batterystats history that could not be read.");

/* An item's key in the history, and its name in a trace. */
struct item_kind {
    const char *key;
    const char *name;
    const char *values; /* the words that stand for 0, 1, 2 and so on */
};

static const struct item_kind states[] = {
    {"BP", "plugged"},
    {"Chtp", "cellular_high_tx_power"},
    {"Gss", "gps_signal_quality", "poor,good,none"},
    {"Pcl", "phone_in_call"},
    {"Pcn", "data_conn",
     "oos,gprs,edge,umts,cdma,evdo_0,evdo_A,1xrtt,hsdpa,hsupa,hspa,iden,evdo_b,lte,"
     "ehrpd,hspap,gsm,td_scdma,iwlan,lte_ca,nr,emngcy,other"},
    {"Pr", "mobile_radio"},
    {"Psc", "phone_scanning"},
    {"Pss", "phone_signal_strength"},
    {"Pst", "phone_state", "in,out,em,off"},
    {"S", "screen"},
    {"Sb", "brightness"},
    {"Sd", "screen_doze"},
    {"Ud", "usb_data"},
    {"W", "wifi"},
    {"Wl", "wifi_full_lock"},
    {"Wm", "wifi_multicast"},
    {"Wr", "wifi_radio"},
    {"Ws", "wifi_scan"},
    {"Wsp", "wifi_suppl", "inv,dsc,dis,inact,scan,auth,ascing,asced,4-way,group,compl,dorm,uninit"},
    {"Wss", "wifi_signal_strength"},
    {"Ww", "wifi_running"},
    {"a", "audio"},
    {"b", "bluetooth"},
    {"bles", "ble_scan"},
    {"ca", "camera"},
    {"ch", "charging"},
    {"di", "device_idle", "off,light,full,???"},
    {"fl", "flashlight"},
    {"g", "gps"},
    {"nrs", "nr_state"},
    {"ps", "power_save"},
    {"r", "running"},
    {"s", "sensor"},
    {"v", "video"},
    {0},
};

static const struct item_kind events[] = {
    {"Eaa", "pkgactive"},
    {"Eac", "active"},
    {"Eai", "pkginactive"},
    {"Eal", "alarm"},
    {"Ecn", "conn"},
    {"Eec", "est_capacity"},
    {"Efg", "fg"},
    {"Ejb", "job"},
    {"Elw", "longwake"},
    {"Enl", "null"},
    {"Epi", "pkginst"},
    {"Epr", "proc"},
    {"Epu", "pkgunin"},
    {"Est", "stats"},
    {"Esw", "screenwake"},
    {"Esy", "sync"},
    {"Etp", "top"},
    {"Etw", "tmpwhitelist"},
    {"Euf", "userfg"},
    {"Eur", "user"},
    {"Ewa", "wakeupap"},
    {"Ewl", "wake_lock_in"},
    {0},
};

static const struct item_kind gauges[] = {
    {"Bcc", "charge_uah"}, {"Bl", "capacity_pct"}, {"Bv", "voltage_uv"}, {0}};

static const struct track_kind event_kind = {"battery_stats",
                                             .dimensions = {{"bstats_item_name", true}},
                                             .name = "battery_stats.{bstats_item_name}"};
static const struct track_kind wakelock_kind = {"dumpstate_wakelocks", .name = "WakeLocks"};
static const struct track_kind status_kind = {"battery_status", TRACK_OF_COUNTERS,
                                              .name = "BatteryStatus"};
static const struct track_kind plug_kind = {"battery_plugged_status", TRACK_OF_COUNTERS,
                                            .name = "PlugType"};

struct history {
    struct machine *machine;
    struct sorter_stream *stream;
    sorter_sink sink;
    int64_t version;
    int64_t now_ms;
    struct map strings, uids; /* both by the string's number */
};

/* [+|-]KEY[=VALUE] */
struct item {
    int64_t ts;
    const char *sign; /* "+", "-" or "" */
    struct bytes key, value;
    int64_t number; /* the value, or NULL_INT if that is not a number */
};

static const struct item_kind *find_kind(const struct item_kind *kinds, struct bytes key) {
    while (kinds->key && !bytes_is(key, kinds->key))
        kinds++;
    return kinds->key ? kinds : NULL;
}

/* The position of `word` in a list with commas between, or `missing`. */
static int64_t place_in(const char *words, struct bytes word, int64_t missing) {
    int64_t place = 0;
    for (struct bytes rest = bytes_of(words); rest.data; place++)
        if (bytes_equal(bytes_take_until(&rest, ','), word))
            return place;
    return missing;
}

static string_id string_of(const struct history *history, const struct item *item) {
    return (string_id)map_get(&history->strings, (uint64_t)item->number, NULL_STRING);
}

static void record(struct history *history, const struct item *item, struct track_spec spec,
                   int64_t value) {
    counter_record(history->machine, item->ts, &spec, (double)value);
}

static void add_state(struct history *history, const struct item *item,
                      const struct item_kind *kind) {
    int64_t value = item->number;
    if (*item->sign)
        value = *item->sign == '+';
    else if (value == NULL_INT)
        value = place_in(kind->values, item->value, NULL_INT);
    if (value == NULL_INT)
        return;
    string_id name = trace_intern_printf(history->machine->trace, "battery_stats.%s", kind->name);
    record(history, item, (struct track_spec){&battery_stats_kind, {name}}, value);
    if (bytes_is(item->key, "S"))
        record(history, item, (struct track_spec){&screen_state_kind},
               value ? SCREEN_ON : SCREEN_OFF);
}

static void add_event(struct history *history, const struct item *item,
                      const struct item_kind *kind) {
    struct trace *trace = history->machine->trace;
    struct track_spec spec = {&event_kind, {trace_intern_text(trace, kind->name)}};
    string_id name = trace_intern_printf(trace, "%s%s=%" PRId64 ":\"%.*s\"", item->sign, kind->name,
                                         map_get(&history->uids, (uint64_t)item->number, -1),
                                         BYTES_FORMAT(trace_text(trace, string_of(history, item))));
    slice_complete(
        history->machine->importer,
        &(struct slice_event){item->ts, track_get(history->machine, &spec), .name = name}, 0);
}

static void add_gauge(struct history *history, const struct item *item,
                      const struct item_kind *kind) {
    double scale = bytes_is(item->key, "Bl") ? 1 : MICRO_PER_MILLI;
    counter_push(history->machine->importer, item->ts,
                 track_of_battery(history->machine, NO_BYTES, bytes_of(kind->name)),
                 (double)item->number * scale);
}

static void add_wakelock(struct history *history, const struct item *item) {
    struct machine *machine = history->machine;
    struct track_spec spec = {&wakelock_kind};
    if (*item->sign == '+')
        slice_begin(machine->importer,
                    &(struct slice_event){item->ts, lane_begin(machine, &spec, item->number, false),
                                          .name = string_of(history, item)});
    else if (*item->sign == '-')
        slice_end(machine->importer,
                  &(struct slice_event){item->ts, lane_end(machine, &spec, item->number)});
}

static void add_item(struct history *history, const struct item *item) {
    const struct item_kind *state = find_kind(states, item->key);
    const struct item_kind *event = find_kind(events, item->key);
    const struct item_kind *gauge = find_kind(gauges, item->key);
    /* The places in the two lists are the values of BatteryManager's constants. */
    if (bytes_is(item->key, "Bs"))
        record(history, item, (struct track_spec){&status_kind},
               place_in(",?,c,d,n,f", item->value, 0));
    else if (bytes_is(item->key, "Bp"))
        record(history, item, (struct track_spec){&plug_kind},
               place_in("n,a,u,,w", item->value, 0));
    else if (state)
        add_state(history, item, state);
    else if (item->number == NULL_INT)
        return;
    else if (event)
        add_event(history, item, event);
    else if (gauge)
        add_gauge(history, item, gauge);
    else if (bytes_is(item->key, "w") && history->version >= FIRST_VERSION_WITH_WAKELOCKS)
        add_wakelock(history, item);
}

static int64_t number_or_null(struct bytes text) {
    int64_t number;
    return bytes_to_int(text, &number) ? number : NULL_INT;
}

static void deliver(void *context, int64_t ts, struct bytes items) {
    while (items.size) {
        struct item item = {ts, "", .value = bytes_take_until(&items, ',')};
        if (bytes_take_prefix(&item.value, "+"))
            item.sign = "+";
        else if (bytes_take_prefix(&item.value, "-"))
            item.sign = "-";
        item.key = bytes_take_until(&item.value, '=');
        item.number = number_or_null(item.value);
        add_item(context, &item);
    }
}

static void init_history(void *state, struct machine *machine) {
    struct history *history = state;
    history->machine = machine;
    history->stream = sorter_add_stream(machine->importer->sorter);
    history->sink = sorter_add_sink(machine->importer->sorter, deliver, history);
}

static void destroy_history(void *state) {
    struct history *history = state;
    map_free(&history->strings);
    map_free(&history->uids);
}

static const struct component history_component = {sizeof(struct history), .init = init_history,
                                                   .destroy = destroy_history};

/* NUMBER,UID,"TEXT" */
static bool read_string(struct history *history, struct bytes rest) {
    int64_t number = number_or_null(bytes_take_until(&rest, ','));
    int64_t uid = number_or_null(bytes_take_until(&rest, ','));
    if (number == NULL_INT || uid == NULL_INT || !bytes_take_prefix(&rest, "\""))
        return false;
    struct bytes text = bytes_first(rest, bytes_find_last_char(rest, '"'));
    map_put(&history->strings, (uint64_t)number, trace_intern(history->machine->trace, text));
    map_put(&history->uids, (uint64_t)number, uid);
    return true;
}

/* MILLISECONDS,ITEM,... or MILLISECONDS:COMMAND, where a command may end in TIME:WALL_CLOCK. */
static bool read_step(struct history *history, struct bytes rest) {
    struct bytes command = bytes_take_until(&rest, ',');
    int64_t elapsed_ms = number_or_null(bytes_take_until(&command, ':'));
    if (elapsed_ms == NULL_INT)
        return false;
    if (bytes_contains(command, "TIME:"))
        return bytes_to_int(bytes_after(command, bytes_find_last_char(command, ':') + 1),
                            &history->now_ms);
    if (!command.data) {
        history->now_ms = saturating_add(history->now_ms, elapsed_ms);
        sorter_push(history->stream, history->sink, saturating_mul(history->now_ms, NS_PER_MS),
                    rest);
    }
    return true;
}

void battery_history_add_line(struct importer *importer, struct bytes line) {
    struct history *history = source_component(importer->host, &history_component);
    if (!history)
        return;
    bool understood = true;
    line = bytes_trim(line);
    if (bytes_take_prefix(&line, BATTERY_HISTORY_HEADER))
        understood = bytes_to_int(bytes_take_until(&line, ','), &history->version);
    else if (bytes_take_prefix(&line, "9,hsp,"))
        understood = read_string(history, line);
    else if (bytes_take_prefix(&line, "9,h,"))
        understood = read_step(history, line);
    if (!understood)
        stats_count(importer->host, &stat_battery_history_malformed);
}
