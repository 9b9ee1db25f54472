/* Markers become slices, on a track for each name in each thread. */
#include <math.h>

#include "parsers/firefox/profile.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

enum {
    MAX_OVERLAPPING = 256 /* markers of one name that straddle each other; more are counted */
};

enum marker_phase {
    MARKER_INSTANT,
    MARKER_INTERVAL,
    MARKER_START,
    MARKER_END,
};

/* Its packed args follow it. */
struct queued_marker {
    struct firefox_thread *thread;
    int64_t phase, dur;
    string_id name, category;
};

static row_id track_of(struct importer *importer, int64_t ts, const struct queued_marker *marker) {
#define MARKER_DIMENSIONS                                     \
    {"utid"}, {"firefox_marker_category", .is_text = true}, { \
        "firefox_marker_name", .is_text = true                \
    }
    static const struct track_kind first = {.type = "firefox_marker",
                                            .dimensions = {MARKER_DIMENSIONS}};
    static const struct track_kind further = {.type = "firefox_marker",
                                              .dimensions = {MARKER_DIMENSIONS, {"lane"}}};
    row_id utid = firefox_utid(importer->host, marker->thread);
    row_id track = NO_ROW;
    for (int64_t lane = 0; lane < MAX_OVERLAPPING; lane++) {
        track = track_get(importer->host,
                          &(struct track_spec){lane ? &further : &first,
                                               {utid, marker->category, marker->name, lane},
                                               marker->name});
        if (marker->phase != MARKER_INTERVAL || slice_fits(importer, track, ts, marker->dur))
            break;
    }
    return track;
}

void firefox_deliver_marker(void *context, int64_t ts, struct bytes payload) {
    struct firefox_reader *reader = context;
    struct importer *importer = reader->importer;
    struct queued_marker marker;
    memcpy(&marker, payload.data, sizeof marker);
    if (payload.size > sizeof marker)
        args_add_deferred(&reader->args, reader->packer.decoder,
                          bytes_after(payload, sizeof marker));
    struct slice_event event = {ts, track_of(importer, ts, &marker), marker.category, marker.name,
                                &reader->args};
    if (marker.phase == MARKER_START)
        slice_begin(importer, &event);
    else if (marker.phase == MARKER_END)
        slice_end(importer, &event);
    else
        slice_complete(importer, &event, marker.dur);
}

/* The type's JSON text, and then the field's key. */
static struct bytes field_key(struct buffer *scratch, struct bytes type, struct bytes key) {
    scratch->size = 0;
    buffer_append(scratch, type);
    buffer_append(scratch, key);
    return buffer_bytes(scratch);
}

void firefox_read_marker_schema(struct firefox_reader *reader, struct bytes schema,
                                struct firefox_profile *profile) {
    struct json types = json_open(schema);
    JSON_FOR_EACH_ITEM (&types) {
        struct bytes type = NO_BYTES;
        struct bytes list = NO_BYTES;
        json_keep_parts(&types, (const struct json_part[]){
                                    {"name", &type}, {"fields", &list}, {"data", &list}, {NULL}});
        struct json fields = json_open(type.data ? list : NO_BYTES);
        JSON_FOR_EACH_ITEM (&fields) {
            struct bytes key = NO_BYTES;
            struct bytes format = NO_BYTES;
            json_keep_parts(&fields,
                            (const struct json_part[]){{"key", &key}, {"format", &format}, {NULL}});
            if (!bytes_take_prefix(&key, "\"") ||
                !(bytes_is(format, "\"unique-string\"") || bytes_ends_with(format, "flow-id\"")))
                continue;
            key_map_put(&profile->string_fields, type, 1);
            key_map_put(&profile->string_fields,
                        field_key(&reader->scratch, type, bytes_first(key, key.size - 1)), 1);
        }
    }
}

/* The marker's data, with the strings in place of their positions. */
static struct bytes spell_out_strings(const struct firefox_scope *scope, struct bytes data,
                                      struct buffer *text) {
    const struct key_map *fields = &scope->profile->string_fields;
    if (!fields->entries.count)
        return data;
    struct json json = json_member(data, "type");
    struct bytes type = json_skip(&json);
    if (!type.data || !key_map_find(fields, type))
        return data;
    text->size = 0;
    buffer_append_char(text, '{');
    json = json_open(data);
    JSON_FOR_EACH_MEMBER (&json, key) {
        struct bytes value = json_skip(&json);
        int64_t position;
        if (bytes_to_int(value, &position) && (uint64_t)position < scope->strings->strings.count &&
            key_map_find(fields, field_key(&scope->reader->scratch, type, key)))
            value = scope->strings->strings.items[position];
        buffer_printf(text, "%s\"%.*s\":%.*s", text->size > 1 ? "," : "", BYTES_FORMAT(key),
                      BYTES_FORMAT(value));
    }
    buffer_append_char(text, '}');
    return buffer_bytes(text);
}

static void queue_marker(struct firefox_reader *reader, int64_t ts,
                         const struct queued_marker *marker, struct bytes data) {
    struct bytes args = NO_BYTES;
    if (bytes_starts_with(data, "{")) {
        struct json json = json_open(data);
        struct json_marks digits;
        digits.count = 0;
        data = json_skip_marking(&json, &digits);
        if (data.data)
            args = json_args_pack(&reader->packer, data, &digits);
    }
    reader->has_events = true;
    char *room = sorter_reserve(reader->stream, reader->markers, ts, 0, sizeof *marker + args.size);
    if (room)
        memcpy(room, marker, sizeof *marker);
    if (room && args.size)
        memcpy(room + sizeof *marker, args.data, args.size);
}

void firefox_read_markers(const struct firefox_scope *scope, struct bytes table) {
    enum {
        NAME,
        START,
        END,
        PHASE,
        CATEGORY,
        DATA,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"name",  "startTime", "endTime",
                                              "phase", "category",  "data"};
    struct importer *importer = scope->reader->importer;
    struct buffer data = {0};
    struct cells cells[COLUMNS];
    cells_open_all(cells, table, keys, COLUMNS);
    while (cells_next_all(cells, COLUMNS) && importer_running(importer)) {
        struct queued_marker marker = {
            scope->thread, cell_int(&cells[PHASE]), 0,
            firefox_string_at(scope, cell_int(&cells[NAME])),
            firefox_category_at(scope->profile, cell_int(&cells[CATEGORY])).name};
        double ms = cell_real(&cells[marker.phase == MARKER_END ? END : START]);
        if (marker.phase == MARKER_INTERVAL)
            marker.dur =
                max_int(saturating_from_real((cell_real(&cells[END]) - ms) * 1e3 * 1e3), 0);
        if (marker.name && marker.phase >= MARKER_INSTANT && marker.phase <= MARKER_END &&
            !isnan(ms))
            queue_marker(scope->reader, firefox_ts(scope->profile, ms), &marker,
                         spell_out_strings(scope, cells[DATA].text, &data));
        else
            stats_count(importer->host, &stat_profile_malformed_entry);
    }
    buffer_free(&data);
}
