/* The typed fields that stand for something else: an interned value, a hash or an address. */
#include "parsers/perfetto/args/arg_writer.h"
#include "parsers/perfetto/chrome/chrome.h"
#include "parsers/perfetto/chrome/translations.h"
#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/perfetto/stacks/symbols.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/stacks.pb.h"
#include "protos/perfetto/track_event/sdk_args.pb.h"

#define MOJO "chrome_mojo_event_info."

/* A Mojo method, known by its address until the symbols are in. */
struct method {
    row_id mapping;
    uint64_t address;
    string_id name, interface;
};

struct mojo_methods {
    struct importer *importer;
    uint32_t decoder; /* its state is the methods */
    struct key_map positions;
};

static void offer(const struct arg_visitor *visitor, const char *key, struct value value) {
    struct arg arg = {bytes_of(key), .type = value.type == VALUE_INT ? ARG_UINT : ARG_STRING,
                      .value = value};
    if (!visitor->only_key.data || bytes_equal(arg.key, visitor->only_key))
        visitor->visit(visitor->context, &arg);
}

/* A record is twice the method's position, plus one if the event names the interface itself. */
static void decode_method(const struct string_pool *strings, struct bytes methods,
                          struct bytes record, const struct arg_visitor *visitor) {
    uint64_t code = varint_take(&record.data);
    const struct method *method = (const struct method *)methods.data + code / 2;
    if (!method->name) {
        offer(visitor, MOJO "mojo_interface_method.native_symbol.mapping_id",
              value_int(method->mapping));
        offer(visitor, MOJO "mojo_interface_method.native_symbol.rel_pc",
              value_int((int64_t)method->address));
        return;
    }
    offer(visitor, MOJO "mojo_method_name", value_text(string_pool_get(strings, method->name)));
    if (code % 2 == 0)
        offer(visitor, MOJO "mojo_interface_tag",
              value_text(string_pool_get(strings, method->interface)));
}

static void init_methods(void *state, struct machine *host) {
    struct mojo_methods *mojo = state;
    mojo->importer = host->importer;
    mojo->decoder = arg_store_new_decoder(&host->trace->args, decode_method, NO_BYTES);
}

static struct bytes without_suffix(struct bytes text, const char *suffix) {
    return bytes_ends_with(text, suffix) ? bytes_first(text, text.size - strlen(suffix)) : text;
}

/* The symbol is a::mojom::Interface::Method_Sym::IPCStableHash(). */
static void name_method(struct trace *trace, struct method *method, struct bytes symbol) {
    method->name =
        trace_intern(trace, without_suffix(without_suffix(symbol, "()"), "_Sym::IPCStableHash"));
    struct buffer interface = {0};
    struct bytes held[2] = {NO_BYTES, NO_BYTES};
    for (struct bytes rest = symbol; rest.data;) {
        struct bytes part = bytes_take_until(&rest, ':');
        if (!part.size)
            continue;
        buffer_append_text(&interface, interface.size ? "." : "");
        buffer_append(&interface, held[0]);
        held[0] = held[1];
        held[1] = part;
    }
    method->interface = trace_intern(trace, interface.size ? buffer_bytes(&interface) : symbol);
    buffer_free(&interface);
}

static void name_methods(void *state) {
    struct mojo_methods *mojo = state;
    struct trace *trace = mojo->importer->trace;
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(trace);
    const struct buffer *methods = arg_store_decoder_state(&trace->args, mojo->decoder);
    for (size_t at = 0; methods && at < methods->size; at += sizeof(struct method)) {
        struct method *method = (struct method *)(methods->data + at);
        row_id set = symbols_at(mojo->importer, method->mapping, method->address);
        if (set == NO_ROW)
            continue;
        row_id outermost = set;
        while (column_row(&symbols->symbol_set_id, outermost + 1) == set)
            outermost++;
        name_method(trace, method, column_text(&symbols->name, outermost));
    }
}

static void destroy_methods(void *state) {
    key_map_free(&((struct mojo_methods *)state)->positions);
}

static const struct component methods_component = {
    sizeof(struct mojo_methods), .init = init_methods, .at[PHASE_NAMES] = name_methods,
    .destroy = destroy_methods};

static bool write_method(struct arg_writer *writer, uint64_t iid, struct bytes message) {
    const struct interned *location =
        sequence_interned(writer->state, INTERNED_UNSYMBOLIZED_SOURCE_LOCATIONS, iid);
    struct mojo_methods *mojo = load_component(writer->machine->importer, &methods_component);
    if (!location || !mojo || mojo->decoder == NO_DECODER)
        return false;
    struct method method = {
        callstack_mapping_of_iid(writer->machine, writer->state, NO_ROW,
                                 wire_find(location->message, NATIVE_LOCATION_MAPPING_ID).value),
        wire_find(location->message, NATIVE_LOCATION_REL_PC).value};
    struct bytes key = KEY(method.mapping, method.address);
    struct buffer *methods = arg_store_decoder_state(&writer->trace->args, mojo->decoder);
    int64_t position = key_map_get(&mojo->positions, key, (int64_t)(methods->size / sizeof method));
    size_t at = (size_t)position * sizeof method;
    if (method.mapping != NO_ROW && at == methods->size)
        buffer_append(methods, (struct bytes){(const char *)&method, sizeof method});
    if (at == methods->size)
        return false;
    key_map_put(&mojo->positions, key, position);
    char record[VARINT_MAX_SIZE];
    char *end = varint_write(
        record, (uint64_t)position * 2 +
                    (wire_find(message, CHROME_MOJO_EVENT_INFO_MOJO_INTERFACE_TAG).number != 0));
    args_add_deferred(&writer->args, mojo->decoder, (struct bytes){record, (size_t)(end - record)});
    return true;
}

struct special_field {
    const char *flat_key;
    enum {
        IS_HASH,       /* `target` is added beside it */
        IS_IID,        /* likewise */
        IS_HIDDEN_IID, /* `target` replaces it */
        IS_LOCATION,   /* the location's parts, under `target`, replace it */
        IS_CLASS_NAME,
        IS_LISTED_PID,
        IS_MOJO_METHOD,
    } role;
    uint32_t table; /* an enum translation_kind, or a field of InternedData */
    const char *target;
};

static const struct special_field special_fields[] = {
    {"chrome_histogram_sample.name_hash", IS_HASH, TRANSLATE_HISTOGRAM,
     "chrome_histogram_sample.name"},
    {"chrome_user_event.action_hash", IS_HASH, TRANSLATE_USER_ACTION, "chrome_user_event.action"},
    {"chrome_hashed_performance_mark.site_hash", IS_HASH, TRANSLATE_MARK_SITE,
     "chrome_hashed_performance_mark.site"},
    {"chrome_hashed_performance_mark.mark_hash", IS_HASH, TRANSLATE_MARK,
     "chrome_hashed_performance_mark.mark"},
    {"chrome_histogram_sample.name_iid", IS_IID, INTERNED_HISTOGRAM_NAMES,
     "chrome_histogram_sample.name"},
    {"job_scheduler_job.job_name_iid", IS_HIDDEN_IID, INTERNED_ANDROID_JOB_NAME,
     "job_scheduler_job.job_name"},
    {"chrome_memory_pressure_notification.creation_location_iid", IS_LOCATION,
     .target = "chrome_memory_pressure_notification"},
    {"android_view_dump.activity.view.class_name", IS_CLASS_NAME},
    {"chrome_active_processes.pid", IS_LISTED_PID},
    {"active_processes.pid", IS_LISTED_PID},
    {MOJO "mojo_interface_method_iid", IS_MOJO_METHOD},
};

void special_fields_init(struct arg_writer *writer) {
    for (size_t i = 0; i < ARRAY_COUNT(special_fields); i++)
        map_put(&writer->special_fields,
                trace_intern_text(writer->trace, special_fields[i].flat_key), (int64_t)i);
}

bool write_special_field(struct arg_writer *writer, struct arg_key key, struct wire_field field,
                         struct bytes message) {
    const struct map_entry *entry = map_find(&writer->special_fields, key.flat);
    if (LIKELY(!entry))
        return false;
    const struct special_field *special = &special_fields[entry->number];
    struct importer *importer = writer->machine->importer;
    string_id text;
    switch (special->role) {
    case IS_LOCATION:
        return arg_writer_location(writer, special->target, field.value, LOCATION_OF_FIELD);
    case IS_MOJO_METHOD:
        return write_method(writer, field.value, message);
    case IS_LISTED_PID:
        chrome_process_listed(writer->machine, writer->ts, wire_uint32(field));
        return false;
    case IS_CLASS_NAME:
        text = translation_of(importer, TRANSLATE_CLASS,
                              string_pool_find(&writer->trace->strings, field.bytes));
        break;
    case IS_HASH:
        text = translation_of(importer, (enum translation_kind)special->table, field.value);
        break;
    default:
        text = sequence_string(writer->state, special->table, field.value);
    }
    if (!text)
        return false;
    if (special->target)
        key = (struct arg_key){trace_intern_text(writer->trace, special->target)};
    args_add(&writer->args, key, ARG_STRING, text);
    return special->role == IS_HIDDEN_IID || special->role == IS_CLASS_NAME;
}
