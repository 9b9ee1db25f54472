/* The atoms that statsd logged. Each is an instant whose args are its fields: by name for the atoms
 * in protos/perfetto/android/atoms.proto, and by number for the rest. */
#include "base/base64.h"
#include "parsers/perfetto/args/arg_writer.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/android/atoms.pb.h"
#include "protos/perfetto/android/statsd.pb.h"
#include "protos/perfetto/packet.pb.h"

#define ATOM_TYPE BYTES(ATOM_FULL_NAME)

DEFINE_STAT(atom_timestamp_missing, STAT_ERROR,
            "Statsd atoms that have no time of their own, and were given their packet's.");
DEFINE_STAT(atom_unknown, STAT_INFO,
            "Statsd atoms of a kind that is not known by name. Each is called atom_N, and its args "
            "field_N.");

static const struct track_kind atoms_kind = {"statsd_atoms", .name = "Statsd Atoms"};

static const struct component component = {sizeof(struct arg_writer), .init = arg_writer_init,
                                           .destroy = arg_writer_destroy};

static void read_atoms(const struct packet *packet) {
    struct wire_numbers times = {packet->payload, ATOMS_TIMESTAMP_NANOS};
    WIRE_FOR_EACH (atom, packet->payload) {
        uint64_t ts = (uint64_t)packet->ts;
        if (atom.number != ATOMS_ATOM)
            continue;
        if (!wire_next_number(&times, &ts))
            stats_count(packet->machine, &stat_atom_timestamp_missing);
        packet_enqueue(packet, (int64_t)ts, atom.bytes);
    }
}

static void write_numbered_fields(struct arg_writer *writer, struct bytes atom) {
    WIRE_FOR_EACH (field, atom) {
        const char *guess = field.type == WIRE_FIXED32   ? "_assuming_float"
                            : field.type == WIRE_FIXED64 ? "_assuming_double"
                                                         : "";
        string_id key = trace_intern_printf(writer->trace, "field_%u%s", field.number, guess);
        if (field.type == WIRE_VARINT) {
            args_add_int(&writer->args, key, wire_int64(field));
        } else if (*guess) {
            args_add_real(&writer->args, key, wire_real(field));
        } else {
            writer->text.size = 0;
            base64_append(&writer->text, field.bytes);
            arg_writer_text(writer, (struct arg_key){key}, buffer_bytes(&writer->text));
        }
    }
}

static void parse_atom(const struct packet *packet) {
    struct arg_writer *writer = source_component(packet->machine, &component);
    struct type_pool *types = type_pool_of(packet->importer);
    const struct proto_type *type = writer && types ? types_find(types, NO_BYTES, ATOM_TYPE) : NULL;
    struct bytes rest = packet->payload;
    struct wire_field atom;
    if (!type || !wire_next(&rest, &atom))
        return;
    const struct proto_member *kind = types_member(types, type, atom.number);
    arg_writer_start(writer, packet->state, packet->ts, NULL);
    if (kind) {
        write_named_message(writer, (struct arg_key){0}, ATOM_TYPE, packet->payload);
    } else {
        stats_count(packet->machine, &stat_atom_unknown);
        write_numbered_fields(writer, atom.bytes);
    }
    struct slice_event event = {
        packet->ts, track_get(packet->machine, &(struct track_spec){&atoms_kind}),
        .name = kind ? kind->name_id : trace_intern_printf(packet->trace, "atom_%u", atom.number),
        .args = &writer->args};
    slice_complete(packet->importer, &event, 0);
}

DEFINE_PACKET_HANDLER(statsd_atom, .field = PACKET_STATSD_ATOM, .read = read_atoms,
                      .parse = parse_atom);
