#include "cli/pictures.h"

/* Each query may read `chosen`, the upids that --process allows, and `span`. It gives NULL if the
 * trace has nothing of the kind. */
struct drawing {
    const char *name, *sql;
};

static const char preamble[] =
    "WITH chosen AS (SELECT upid FROM process WHERE name GLOB ?1 OR CAST(pid AS TEXT) = ?1),"
    "  span AS MATERIALIZED ("
    "    SELECT start, min(ifnull(start + ?4, trace_end() + 1), trace_end() + 1) AS stop"
    "    FROM (SELECT coalesce(?2, trace_start() + ?3, trace_start()) AS start))";

#define OF_CHOSEN " (?1 IS NULL OR upid IN chosen) "
#define IS_WHOLE " coalesce(?2, ?3, ?4) IS NULL "
#define IN_SPAN " (" IS_WHOLE " OR (ts >= start AND ts < stop)) "

/* Different events are never added up: of several, it draws the one with the most samples. */
static const struct drawing flamegraphs[] = {
    {"cpu", ", samples AS MATERIALIZED ("
            "  SELECT callsite_id, timebase, weight, unit FROM cpu_profile_sample_context, span"
            "  WHERE callsite_id IS NOT NULL AND" OF_CHOSEN "AND" IN_SPAN ")"
            "SELECT iif(count(*), flamegraph_svg(callsite_id, weight, unit, timebase), NULL) "
            "FROM samples WHERE timebase IS "
            "  (SELECT timebase FROM samples GROUP BY 1 ORDER BY count(*) DESC LIMIT 1)"},
    /* As in pprof, a profile's last kind of value is its main one. */
    {"cpu", "SELECT iif(count(*), flamegraph_svg(callsite_id, value, sample_type_unit, "
            "                                    sample_type_type), NULL) "
            "FROM aggregate_sample JOIN aggregate_profile AS p ON p.id = aggregate_profile_id "
            "WHERE p.id = (SELECT max(id) FROM aggregate_profile) AND ?1 IS NULL AND" IS_WHOLE},
    {"unreleased",
     "SELECT iif(sum(size) > 0, flamegraph_svg(callsite_id, size, 'bytes', 'Unreleased'), NULL) "
     "FROM heap_profile_allocation, span WHERE" OF_CHOSEN "AND" IN_SPAN},
    {"allocated",
     "SELECT iif(count(*), flamegraph_svg(callsite_id, size, 'bytes', 'Allocated'), NULL) "
     "FROM heap_profile_allocation, span WHERE size > 0 AND" OF_CHOSEN "AND" IN_SPAN},
    {"retained",
     "SELECT iif(count(*), tree_flamegraph_svg(id, parent_id, name, self_size, 'bytes'), NULL) "
     "FROM (SELECT upid, max(ts) AS graph_sample_ts FROM heap_graph, span"
     "      WHERE" OF_CHOSEN "AND" IN_SPAN ") "
     "JOIN heap_retained_tree USING (upid, graph_sample_ts)"},
    {NULL},
};

#define END_OF_ROW "iif(e.dur < 0, stop, e.ts + e.dur)"
/* The rows `e` of `source`, cut to the span. */
#define TIMELINE(source, lane, label, depth)                                                       \
    "SELECT iif(count(*), timeline_svg(max(e.ts, start), min(" END_OF_ROW                          \
    ", stop) - max(e.ts, start)," lane "," label "," depth "), NULL) FROM span CROSS JOIN " source \
    " AND e.ts < stop AND " END_OF_ROW " >= start AND" OF_CHOSEN
#define THREAD_LANE " ifnull(thread.name || ' ', '') || thread.tid "

static const struct drawing timelines[] = {
    {"slices",
     ", lane AS MATERIALIZED ("
     "  SELECT track.id AS track_id, coalesce(thread.upid, track._upid) AS upid,"
     "    coalesce(track.name || ' ' || track.id," THREAD_LANE ", 'Track ' || track.id) AS title"
     "  FROM track LEFT JOIN thread ON thread.utid = track._utid)" TIMELINE(
         "slice AS e JOIN lane USING (track_id) WHERE 1", "title", "e.name", "e.depth")},
    {"states", TIMELINE("thread_state AS e JOIN thread USING (utid) WHERE NOT is_idle", THREAD_LANE,
                        "e.state", "0")},
    {"cpus", TIMELINE("sched AS e JOIN thread USING (utid) WHERE NOT is_idle", "'CPU ' || e.cpu",
                      THREAD_LANE, "0")},
    {NULL},
};

struct window {
    int64_t ts, offset, dur; /* NULL_INT if not given */
};

static bool read_window(const struct options *options, struct window *window, struct error *error) {
    const char *ts = option_value(options, OPTION_TS);
    const char *dur = option_value(options, OPTION_DUR);
    *window = (struct window){NULL_INT, NULL_INT, NULL_INT};
    bool is_offset = ts && *ts == '+';
    return (!ts ||
            parse_duration(ts + is_offset, 1, is_offset ? &window->offset : &window->ts, error)) &&
           (!dur || parse_duration(dur, 1, &window->dur, error));
}

/* The first of the drawings that --of allows and that the trace has rows for. */
static bool draw(sqlite3 *db, const struct options *options, const struct drawing *drawing,
                 struct buffer *picture, struct error *error) {
    const char *wanted = option_value(options, OPTION_OF);
    struct window window;
    bool is_known = false;
    for (bool ok = read_window(options, &window, error); ok && drawing->name; drawing++) {
        if (wanted && strcmp(wanted, drawing->name) != 0)
            continue;
        is_known = true;
        sqlite3_stmt *statement = database_prepare(db, error, "%s %s", preamble, drawing->sql);
        const int64_t times[] = {window.ts, window.offset, window.dur};
        sqlite3_bind_text(statement, 1, option_value(options, OPTION_PROCESS), -1, SQLITE_STATIC);
        for (int i = 0; i < (int)ARRAY_COUNT(times); i++)
            if (times[i] != NULL_INT)
                sqlite3_bind_int64(statement, 2 + i, times[i]);
        ok = database_read(statement, picture, error);
        if (picture->size)
            return true;
    }
    return is_known ? error_set(error, "there is nothing of that kind to draw there; "
                                       "`perfetto-sql overview` says what a trace holds")
                    : error_set(error, "--of cannot be '%s'; see --help", wanted);
}

bool draw_flamegraph(sqlite3 *db, const struct options *options, struct buffer *picture,
                     struct error *error) {
    return draw(db, options, flamegraphs, picture, error);
}

bool draw_timeline(sqlite3 *db, const struct options *options, struct buffer *picture,
                   struct error *error) {
    return draw(db, options, timelines, picture, error);
}
