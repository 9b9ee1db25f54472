/* android_standardize_slice_name.
 *
 *     SELECT android_standardize_slice_name(name) AS kind, sum(dur) FROM slice GROUP BY kind;
 *
 * The first rule whose pattern fits the name rewrites it. If none does, its numbers become <num>.
 * Most rules are never tried: they start with another character, or need one that the name lacks.
 */
#include "functions/slices/standard_name.h"

#include <limits.h>
#include <pthread.h>

#include "functions/function.h"

#define ELIDED "<...>"

enum {
    SET_BITS = 64
};

typedef void (*rewriter)(struct bytes name, struct buffer *out);

struct rule {
    /* `*` is any text. A `#` at the start is any digit. */
    const char *pattern;
    const char *replacement;
    rewriter rewrite; /* where there is no fixed replacement */
};

/* For a name that says what it is and then goes into detail. */
#define KEEP(prefix) \
    { prefix "*", prefix }
#define ELIDE(prefix) \
    { prefix "*", prefix " " ELIDED }

static bool is_hex_digit(char c) {
    return char_is_digit(c) || (char_to_lower(c) >= 'a' && char_to_lower(c) <= 'f');
}

static bool is_word_char(char c) {
    return char_is_digit(c) || char_is_letter(c);
}

/* A number is a run of hex digits. It starts a word, or with a decimal digit, or after 0x; and
 * unless it follows 0x it has a decimal digit in it. */
static void mask_numbers(struct bytes name, size_t min_digits, struct buffer *out) {
    const char *text = name.data;
    size_t copied = 0;
    for (size_t at = 0; at < name.size;) {
        bool is_number = at >= 2 && text[at - 2] == '0' && char_to_lower(text[at - 1]) == 'x';
        size_t end = at;
        if (is_number || char_is_digit(text[at]) || !at || !is_word_char(text[at - 1]))
            for (; end < name.size && is_hex_digit(text[end]); end++)
                is_number |= char_is_digit(text[end]);
        if (is_number && end - at >= max_size(min_digits, 1)) {
            buffer_append(out, (struct bytes){text + copied, at - copied});
            buffer_append_text(out, "<num>");
            copied = end;
        }
        at = max_size(end, at + 1);
    }
    buffer_append(out, bytes_after(name, copied));
}

static void hide_numbers(struct bytes name, struct buffer *out) {
    mask_numbers(name, 2, out);
}

static struct bytes before(struct bytes name, char c) {
    return bytes_first(name, bytes_find_char(name, c));
}

static struct bytes from(struct bytes name, const char *part) {
    return bytes_after(name, bytes_find(name, part));
}

static void keep_whole(struct bytes name, struct buffer *out) {
    buffer_append(out, name);
}

static void keep_layer(struct bytes name, struct buffer *out) {
    buffer_printf(out, "%.*s]", BYTES_FORMAT(before(name, ']')));
}

static void keep_surface(struct bytes name, struct buffer *out) {
    size_t surface = bytes_find(name, "SurfaceView");
    size_t mark = bytes_find_char(name, '#');
    buffer_append(out,
                  bytes_after(bytes_first(name, max_size(surface, mark)), min_size(surface, mark)));
}

static void elide_epoll(struct bytes name, struct buffer *out) {
    buffer_printf(out, "%.*s" ELIDED "%.*s",
                  BYTES_FORMAT(bytes_first(name, strlen("Wakelock(epoll") + 1)),
                  BYTES_FORMAT(from(name, ":")));
}

static void elide_transaction_thread(struct bytes name, struct buffer *out) {
    buffer_printf(out, "Transaction (Thread-" ELIDED ",%.*s", BYTES_FORMAT(from(name, ",")));
}

static void elide_transaction_id(struct bytes name, struct buffer *out) {
    buffer_printf(out, "%.*s, " ELIDED ")", BYTES_FORMAT(before(name, ',')));
}

static void elide_lock_owner(struct bytes name, struct buffer *out) {
    buffer_append(out, before(name, '('));
    buffer_append_text(out, ELIDED);
}

static void name_by_callback(struct bytes name, struct buffer *out) {
    hide_numbers(before(from(name, "Handler:"), '$'), out);
}

static void name_by_handler(struct bytes name, struct buffer *out) {
    buffer_append_text(out, "Handler: ");
    hide_numbers(before(name, '$'), out);
}

static const struct rule general_rules[] = {
    ELIDE("monitor contention with"),
    ELIDE("SuspendThreadByThreadId"),
    ELIDE("LoadApkAssetsFd"),
    ELIDE("relayoutWindow"),
    {"android.os.Handler: kotlinx.coroutines*", "CoroutineContinuation"},
    KEEP("Choreographer#doFrame"),
    KEEP("DrawFrames"),
    {"drawLayer [*]*", .rewrite = keep_layer},
    KEEP("Texture upload"),
    ELIDE("AssetManager::OpenNonAsset"),
    ELIDE("AssetManager::OpenXmlAsset"),
    ELIDE("AssetManager::OpenAsset"),
    {"*AssetInputStream*", "AssetInputStream"},
    ELIDE("openTypedAssetFile"),
    ELIDE("LoadApkAssets"),
    {"*AssetLoader:*", "AssetLoader: " ELIDED},
    KEEP("JIT compiling"),
    ELIDE("requested config :"),
    {"/data/app*.apk", "APK load"},
    KEEP("OpenDexFilesFromOat"),
    KEEP("Open oat file"),
    KEEP("Open dex file"),
    KEEP("VdexFile"),
    {"GC: Wait For*", "Garbage Collector"},
    ELIDE("prepareDispatchCycleLocked"),
    ELIDE("enqueueDispatchEntryAndStartDispatchCycleLocked"),
    {"Layers: *", "Layers: " ELIDED},
    {"* SurfaceView*(BLAST)#*", .rewrite = keep_surface},
    {"uid=*", "uid = " ELIDED},
    {"wakeupap=*", "wakeupap = " ELIDED},
    {"launchingActivity#*", "launchingActivity#" ELIDED},
    ELIDE("updateUidStateUL"),
    {"Wakelock(epolld*:*", .rewrite = elide_epoll},
    {"Wakelock(epollm*:*", .rewrite = elide_epoll},
    {"cpuhp*", "cpuhp" ELIDED},
    {"atc*", "atc" ELIDED},
    {"#* Alarm:*", "Alarm: " ELIDED},
    {"#* Wifi:*", "Wifi: " ELIDED},
    {"#* Sensor:*", "Sensor: " ELIDED},
    {"*Cellular_data*", "Cellular_data " ELIDED},
    {"*GET_ACTIVITY_INFO ModemActivityInfo*", ELIDED "GET_ACTIVITY_INFO ModemActivityInfo " ELIDED},
    ELIDE("UNSOL_SIGNAL_STRENGTH"),
    {"*GET_CELL_INFO_LIST*", ELIDED " GET_CELL_INFO_LIST " ELIDED},
    {"*VOICE_REGISTRATION_STATE*", ELIDED " VOICE_REGISTRATION_STATE " ELIDED},
    {"*DATA_REGISTRATION_STATE*", ELIDED " DATA_REGISTRATION_STATE " ELIDED},
    {"InputConsumer processing on ClientState*", "InputConsumer processing on ClientState" ELIDED},
    {"Transaction (Thread-*, *)", .rewrite = elide_transaction_thread},
    {"Transaction (*, *)", .rewrite = elide_transaction_id},
    {"Lock contention on* (*", .rewrite = elide_lock_owner},
    {"*Handler: *$*", .rewrite = name_by_callback},
    {"*.*.*: *$*", .rewrite = name_by_handler},
    {"*.*$*: #*", .rewrite = name_by_handler},
    ELIDE("deliverInputEvent"),
    {0},
};

/* For the remaining names that mention vsync, in any case. */
static const struct rule vsync_rules[] = {
    ELIDE("beginFrame"),
    ELIDE("frameIsEarly"),
    {"*vsync*in*", "vsync in " ELIDED},
    {"present for*vsyncIn*", "present for vsync in " ELIDED},
    {"wait for earliest present time*", "wait for earliest present time <vsync>"},
    KEEP("present for Common Panel"),
    ELIDE("frameTimelineInfo"),
    {"*setFrameTimelineInfo*", "setFrameTimelineInfo " ELIDED},
    {"*AChoreographer_vsyncCallback*", "AChoreographer_vsyncCallback " ELIDED},
    {"unsync-vsync-id=* isSfChoreo=false", "unsync-vsync-id=" ELIDED " isSfChoreo=false"},
    {"unsync-vsync-id=* isSfChoreo=true", "unsync-vsync-id=" ELIDED " isSfChoreo=true"},
    KEEP("Discarding old vsync"),
    KEEP("setDisplayModePtr"),
    ELIDE("adjusting vsync by"),
    ELIDE("Not-Adjusting vsync by"),
    ELIDE("dropping stale frameNumber"),
    ELIDE("Sensor event from com.google.sensor.camera_vsync"),
    {"*DisplayInfo*", "DisplayInfo " ELIDED},
    {"Choreographer#onVsync*", "Choreographer#onVsync" ELIDED},
    {"appSf alarm*;*VSYNC in*", "appSf alarm in " ELIDED "; vsync in " ELIDED},
    {"sf alarm*;*VSYNC in*", "sf alarm in " ELIDED "; vsync in " ELIDED},
    {"app alarm*;*VSYNC in*", "app alarm in " ELIDED "; vsync in " ELIDED},
    {"FT#*", "FT#FrameTrackerEvent"},
    {"*isVsyncValid*", "isVsyncValid " ELIDED},
    ELIDE("onHardwareVsyncRequest"),
    ELIDE("onComposerHalVsync"),
    {"ensureMinFrameDurationIsKept*mNumVsyncsForFrame=*mPastExpectedPresentTimes.size()=*",
     "ensureMinFrameDurationIsKept mNumVsyncsForFrame=" ELIDED
     " mPastExpectedPresentTimes.size()=" ELIDED},
    {"*lastVsyncDelta*", "lastVsyncDelta=" ELIDED},
    ELIDE("mLastCommittedVsync in"),
    {0},
};

/* The number here says which atom was pulled. */
static const struct rule other_rules[] = {{"StatsPull-*", .rewrite = keep_whole}, {0}};

/* After a mismatch only the latest `*` takes more text, which is enough and bounds the work. */
static bool fits(const char *pattern, struct bytes name) {
    const char *at = name.data;
    const char *end = at + name.size;
    const char *after_star = NULL;
    const char *star_end = at;
    if (*pattern == '#' && (at == end || !char_is_digit(*at)))
        return false;
    pattern += *pattern == '#';
    for (;;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            if (!*after_star)
                return true;
            star_end = at;
        } else if (at < end && *pattern && *pattern == *at) {
            pattern++;
            at++;
            continue;
        } else if (at == end || !after_star) {
            return at == end && !*pattern;
        } else {
            star_end++;
        }
        at = star_end = memchr(star_end, *after_star, (size_t)(end - star_end));
        if (!at)
            return false;
        pattern = after_star;
    }
}

/* A set of characters, in which those 64 apart share a bit. */
static uint64_t characters_of(struct bytes text) {
    uint64_t set = 0;
    for (size_t i = 0; i < text.size; i++)
        set |= 1ULL << ((uint8_t)text.data[i] % SET_BITS);
    return set;
}

/* A list of rules, and what tells quickly that one cannot fit. */
struct rule_index {
    const struct rule *rules;
    uint64_t by_first[UCHAR_MAX + 1]; /* a bit for each rule that a name may fit */
    uint64_t needs[SET_BITS];         /* the characters of each rule's pattern */
};

_Static_assert(ARRAY_COUNT(general_rules) <= SET_BITS && ARRAY_COUNT(vsync_rules) <= SET_BITS,
               "each rule has a bit");

static struct rule_index general_index, vsync_index, other_index;

static void index_rules(struct rule_index *index, const struct rule *rules) {
    index->rules = rules;
    for (size_t i = 0; rules[i].pattern; i++) {
        const char *pattern = rules[i].pattern;
        for (int c = 0; c <= UCHAR_MAX; c++)
            if (*pattern == '*' || (*pattern == '#' ? char_is_digit((char)c) : *pattern == c))
                index->by_first[c] |= 1ULL << i;
        for (pattern += *pattern == '#'; *pattern; pattern++)
            if (*pattern != '*')
                index->needs[i] |= characters_of((struct bytes){pattern, 1});
    }
}

static void index_all_rules(void) {
    index_rules(&general_index, general_rules);
    index_rules(&vsync_index, vsync_rules);
    index_rules(&other_index, other_rules);
}

static const struct rule *first_fitting(const struct rule_index *index, struct bytes name,
                                        uint64_t characters) {
    for (uint64_t left = index->by_first[(uint8_t)name.data[0]]; left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        if (!(index->needs[i] & ~characters) && fits(index->rules[i].pattern, name))
            return &index->rules[i];
    }
    return NULL;
}

static bool mentions_vsync(struct bytes name, uint64_t characters) {
    const struct bytes word = BYTES("vsync");
    if (!(characters & characters_of(BYTES("vV"))) || !(characters & characters_of(BYTES("yY"))))
        return false;
    for (size_t at = 0; at + word.size <= name.size; at++)
        if (char_to_lower(name.data[at]) == word.data[0] &&
            bytes_equal_ignoring_case((struct bytes){name.data + at, word.size}, word))
            return true;
    return false;
}

static bool has_digit(struct bytes name) {
    for (size_t at = 0; at < name.size; at++)
        if (char_is_digit(name.data[at]))
            return true;
    return false;
}

struct bytes android_standard_slice_name(struct bytes name, struct buffer *scratch) {
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    if (!name.size)
        return name;
    pthread_once(&indexed, index_all_rules);
    uint64_t characters = characters_of(name);
    const struct rule *rule = first_fitting(&general_index, name, characters);
    if (!rule)
        rule = first_fitting(mentions_vsync(name, characters) ? &vsync_index : &other_index, name,
                             characters);
    if (rule && rule->replacement)
        return bytes_of(rule->replacement);
    if (!rule && !has_digit(name))
        return name;
    scratch->size = 0;
    (rule ? rule->rewrite : hide_numbers)(name, scratch);
    return buffer_bytes(scratch);
}

static void standardize(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct buffer scratch = {0};
    host_return_value(
        context, value_text(android_standard_slice_name(host_read_text(arguments[0]), &scratch)));
    buffer_free(&scratch);
}

DEFINE_FUNCTION(android_standardize_slice_name, .module = "android.slices",
                .description = "A slice's name without the ids, paths and numbers in it, so that "
                               "like slices group together.",
                .parameters = {{"name", "STRING", "The name as recorded."}}, .returns = "STRING",
                .pure = true, .call = standardize);

static void mask(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes text = host_read_text(arguments[0]);
    if (!text.data)
        return;
    struct buffer masked = {0};
    mask_numbers(text, (size_t)sqlite3_value_int64(arguments[1]), &masked);
    host_return_value(context, value_text(buffer_bytes(&masked)));
    buffer_free(&masked);
}

DEFINE_FUNCTION(_mask_numbers, .description = "The text with <num> in place of each number.",
                .parameters = {{"text", "STRING", "The text."},
                               {"min_digits", "LONG", "Shorter numbers stay."}},
                .returns = "STRING", .pure = true, .call = mask);
