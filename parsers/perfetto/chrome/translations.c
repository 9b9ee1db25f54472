#include "parsers/perfetto/chrome/translations.h"

#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/android/deobfuscation.pb.h"
#include "protos/perfetto/chrome/metadata.pb.h"
#include "protos/perfetto/packet.pb.h"

struct translations {
    struct key_map names;
    /* The first app that had a mapping, whose classes views are. */
    string_id package;
    uint64_t version;
};

static void destroy(void *state) {
    key_map_free(&((struct translations *)state)->names);
}

static const struct component translations_component = {sizeof(struct translations),
                                                        .destroy = destroy};

string_id translation_of(struct importer *importer, enum translation_kind kind, uint64_t hash) {
    const struct translations *known = load_component(importer, &translations_component);
    return known ? (string_id)key_map_get(&known->names, KEY(kind, hash), 0) : NULL_STRING;
}

static void add_name(struct importer *importer, enum translation_kind kind, uint64_t hash,
                     struct bytes rule) {
    struct translations *known = load_component(importer, &translations_component);
    if (known && !key_map_find(&known->names, KEY(kind, hash)))
        key_map_put(&known->names, KEY(kind, hash),
                    trace_intern(importer->trace, wire_text(wire_find(rule, TRANSLATION_VALUE))));
}

static void add_rule(const struct packet *packet, uint32_t table, struct wire_field rule) {
    struct importer *importer = packet->importer;
    struct wire_field from = wire_find(rule.bytes, TRANSLATION_KEY);
    if (table == TRANSLATIONS_SLICE_NAME || table == TRANSLATIONS_PROCESS_TRACK_NAME) {
        string_id raw = trace_intern(packet->trace, wire_text(from));
        string_id real =
            trace_intern(packet->trace, wire_text(wire_find(rule.bytes, TRANSLATION_VALUE)));
        if (table == TRANSLATIONS_SLICE_NAME)
            slice_translate_name(importer, raw, real);
        else
            track_translate_name(packet->machine, raw, real);
    } else if (table == TRANSLATIONS_CHROME_PERFORMANCE_MARK) {
        add_name(importer,
                 rule.number == MARK_NAMES_SITE_HASH_TO_NAME ? TRANSLATE_MARK_SITE : TRANSLATE_MARK,
                 from.value, rule.bytes);
    } else if (table == TRANSLATIONS_CHROME_HISTOGRAM) {
        add_name(importer, TRANSLATE_HISTOGRAM, from.value, rule.bytes);
    } else if (table == TRANSLATIONS_CHROME_USER_EVENT) {
        add_name(importer, TRANSLATE_USER_ACTION, from.value, rule.bytes);
    } else if (table == TRANSLATIONS_CHROME_STUDY) {
        add_name(importer, TRANSLATE_TRIGGER, from.value, rule.bytes);
    }
}

static void read_translations(const struct packet *packet) {
    WIRE_FOR_EACH (table, packet->payload)
        WIRE_FOR_EACH (rule, table.bytes)
            add_rule(packet, table.number, rule);
}

static void read_class_names(const struct packet *packet) {
    struct translations *known = load_component(packet->importer, &translations_component);
    struct bytes name = wire_find(packet->payload, RENAMES_PACKAGE_NAME).bytes;
    string_id package = trace_intern(packet->trace, name);
    uint64_t version = wire_find(packet->payload, RENAMES_VERSION_CODE).value;
    if (!known || !name.size ||
        (known->package && (known->package != package || known->version != version)))
        return;
    known->package = package;
    known->version = version;
    WIRE_FOR_EACH (rule, packet->payload)
        if (rule.number == RENAMES_OBFUSCATED_CLASSES)
            add_name(packet->importer, TRANSLATE_CLASS,
                     trace_intern(packet->trace, wire_find(rule.bytes, TRANSLATION_KEY).bytes),
                     rule.bytes);
}

DEFINE_PACKET_HANDLER(translation_table, .field = PACKET_TRANSLATION_TABLE,
                      .read = read_translations);
DEFINE_PACKET_HANDLER(view_class_names, .field = PACKET_DEOBFUSCATION_MAPPING,
                      .read = read_class_names);
