/* The log of a Pixel phone's modem. Each message is an instant, on a track for its domain. */
#include <inttypes.h>

#include "parsers/perfetto/android/tokenized.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/android/radios.pb.h"
#include "protos/perfetto/packet.pb.h"

/* A message may be a list of named parts: ■name♦text■name♦text. */
#define PART_START "\u25a0"
#define PART_TEXT "\u2666"

DEFINE_STAT(pixel_modem_negative_timestamp, STAT_ERROR,
            "Modem messages from before time 0, which were skipped.");
DEFINE_STAT(pixel_modem_parse_errors, STAT_ERROR,
            "Modem messages, or databases of their formats, that were malformed.");

static const struct track_kind modem_kind = {"pixel_modem_event",
                                             .dimensions = {{"modem_domain", true}},
                                             "Pixel Modem Events: {modem_domain}"};

struct modem {
    struct map formats;
    struct buffer text;
    struct args args;
};

static void destroy(void *state) {
    struct modem *modem = state;
    map_free(&modem->formats);
    buffer_free(&modem->text);
    args_free(&modem->args);
}

static const struct component component = {sizeof(struct modem), .destroy = destroy};

static void read_tokens(const struct packet *packet) {
    struct modem *modem = source_component(packet->machine, &component);
    if (modem && !tokenized_read_database(
                     packet->trace, wire_text(wire_find(packet->payload, MODEM_TOKENS_DATABASE)),
                     &modem->formats))
        stats_count(packet->machine, &stat_pixel_modem_parse_errors);
}

/* A message waits in the sorter behind the time of its packet. */
static void read_messages(const struct packet *packet) {
    struct modem *modem = source_component(packet->machine, &component);
    struct wire_numbers steps = {packet->payload, MODEM_EVENT_TIME_NANOS};
    int64_t ts = 0;
    WIRE_FOR_EACH (message, packet->payload) {
        uint64_t step;
        if (!modem || message.number != MODEM_EVENTS || !wire_next_number(&steps, &step))
            continue;
        ts = saturating_add(ts, (int64_t)step);
        modem->text.size = 0;
        buffer_append(&modem->text, BYTES_OF_STRUCT(packet->ts));
        buffer_append(&modem->text, message.bytes);
        if (ts < 0)
            stats_count(packet->machine, &stat_pixel_modem_negative_timestamp);
        else
            packet_enqueue(packet, ts, buffer_bytes(&modem->text));
    }
}

/* Absent if the message has no part with that heading. */
static struct bytes part_of(struct bytes text, const char *heading) {
    size_t at = bytes_find(text, heading);
    if (at == NOT_FOUND)
        return NO_BYTES;
    struct bytes rest = bytes_after(text, at + strlen(heading));
    return bytes_first(rest, bytes_find(rest, PART_START));
}

static void parse_message(const struct packet *packet) {
    struct modem *modem = source_component(packet->machine, &component);
    struct trace *trace = packet->trace;
    uint64_t packet_ts;
    struct bytes message = bytes_after(packet->payload, sizeof packet_ts);
    uint32_t token;
    if (!modem || !tokenized_take_token(&message, &token)) {
        stats_count(packet->machine, &stat_pixel_modem_parse_errors);
        return;
    }
    memcpy(&packet_ts, packet->payload.data, sizeof packet_ts);
    string_id known = (string_id)map_get(&modem->formats, token, NULL_STRING);
    struct bytes format = known ? trace_text(trace, known) : BYTES("Token not found");
    args_add_text(trace, &modem->args, "raw_template", format);
    args_add_int(&modem->args, trace_intern_text(trace, "token_id"), token);
    args_add_string(&modem->args, trace_intern_text(trace, "token_id_hex"),
                    trace_intern_printf(trace, "0x%02" PRIx32, token));
    args_add_uint(&modem->args, trace_intern_text(trace, "packet_ts"), packet_ts);
    modem->text.size = 0;
    tokenized_expand(trace, token, format, message, &modem->text, &modem->args);

    struct bytes text = buffer_bytes(&modem->text);
    struct bytes domain = part_of(text, "domain" PART_TEXT);
    struct bytes name = part_of(text, "format" PART_TEXT);
    struct track_spec spec = {&modem_kind,
                              {trace_intern(trace, domain.size ? domain : BYTES(""))},
                              domain.size ? NULL_STRING
                                          : trace_intern_text(trace, "Pixel Modem Events")};
    struct slice_event slice = {packet->ts, track_get(packet->machine, &spec),
                                .name = trace_intern(trace, name.size ? name : text),
                                .args = &modem->args};
    slice_complete(packet->importer, &slice, 0);
}

DEFINE_PACKET_HANDLER(modem_tokens, .field = PACKET_PIXEL_MODEM_TOKEN_DATABASE,
                      .read = read_tokens);
DEFINE_PACKET_HANDLER(modem_messages, .field = PACKET_PIXEL_MODEM_EVENTS, .read = read_messages,
                      .parse = parse_message);
