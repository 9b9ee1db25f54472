/* A row of ftrace_event as the kernel would print it:
 *
 *     SELECT to_ftrace(id) FROM ftrace_event;
 *               <idle>-0     (-----) [002] .... 512.000731: cpu_idle: state=1 cpu_id=2
 *
 * Most events are their args as key=value. The others have a template, in which {arg} is an arg's
 * value, {key=arg} is " key=value" if the event has that arg, {=arg} is short for {arg=arg}, and
 * any of them may end in :style.
 */
#include <inttypes.h>

#include "base/template.h"
#include "base/units.h"
#include "functions/function.h"
#include "store/schema/ftrace.h"
#include "store/schema/machines.h"
#include "store/schema/task_state.h"
#include "store/schema/tasks.h"

enum {
    TASK_NAME_WIDTH = 16,
    DEVICE_MINOR_BITS = 20,
    PAGE_BITS = 12,
};

#define I2C_MESSAGE " i2c-{adapter_nr} #{msg_nr}{a=addr:hex3}{f=flags:hex4}{l=len}"

static const struct event_template {
    const char *event;
    const char *text;
    bool is_mark; /* it is printed under the name tracing_mark_write */
} templates[] = {
    {"sched_switch", "{=prev_comm}{=prev_pid}{=prev_prio}{=prev_state:state} ==>"
                     "{=next_comm}{=next_pid}{=next_prio}"},
    {"sched_wakeup", "{=comm}{=pid}{=prio}{=target_cpu:cpu}"},
    {"sched_blocked_reason", "{=pid}{iowait=io_wait}{=caller:hex}"},
    {"print", " {buf:line}", true},
    {"tracing_mark_write", "{trace_begin:phase}|{pid}|{trace_name}"},
    {"dpu_tracing_mark_write", "{type:char}|{pid}|{name}|{value}", true},
    {"g2d_tracing_mark_write", "{type:char}|{pid}|{name}|{value}", true},
    {"panel_write_generic", "{type:char}|{pid}|{name}|{value}"},
    {"samsung_tracing_mark_write", "{trace_type:char}|{pid}|{trace_name}|{value}"},
    {"clock_set_rate", " {name}{=state}{=cpu_id}"},
    {"clock_enable", "{name}{=state}{=cpu_id}"},
    {"clock_disable", "{name}{=state}{=cpu_id}"},
    {"clk_set_rate", " {name} {rate}"},
    {"binder_transaction", " transaction={debug_id} dest_node={target_node} dest_proc={to_proc} "
                           "dest_thread={to_thread} reply={reply} flags=0x{flags:hex} "
                           "code=0x{code:hex}"},
    {"binder_transaction_received", " transaction={debug_id}"},
    {"binder_transaction_alloc_buf", " transaction={debug_id}{=data_size}{=offsets_size}"},
    {"mm_filemap_add_to_page_cache", " dev {s_dev:device} ino {i_ino:hex} page=0000000000000000 "
                                     "pfn={pfn} ofs={index:pages}"},
    {"workqueue_activate_work", " work struct {work:hex}"},
    {"workqueue_execute_start", " work struct {work:hex}: function {function:hex}"},
    {"workqueue_execute_end", " work struct {work:hex}"},
    {"workqueue_queue_work", " work struct={work:hex}{=function:hex}{=workqueue}{=req_cpu}{=cpu}"},
    {"irq_handler_entry", "{=irq}{=name}"},
    {"irq_handler_exit", "{=irq} ret={ret:handled}"},
    {"softirq_entry", "{=vec} [action={vec:softirq}]"},
    {"softirq_exit", "{=vec} [action={vec:softirq}]"},
    {"cgroup_attach_task",
     "{=dst_root}{=dst_id}{cgroup=cname}{=dst_level}{=dst_path}{=pid}{=comm}"},
    {"hrtimer_expire_entry", "{=function:hex}"},
    {"i2c_read", I2C_MESSAGE},
    {"i2c_write", I2C_MESSAGE " [{buf:bytes}]"},
    {"i2c_reply", I2C_MESSAGE " [{buf:bytes}]"},
    {"i2c_result", " i2c-{adapter_nr}{n=nr_msgs}{=ret}"},
};

struct printer {
    struct trace *trace;
    row_id machine;
    row_id arg_set;
    struct buffer line;
};

static void print_state(struct printer *printer, uint16_t state) {
    const struct machine_table *machines = machine_table(printer->trace);
    enum task_state_layout layout =
        task_state_layout_of(column_text(&machines->sysname, printer->machine),
                             column_text(&machines->release, printer->machine));
    char room[TASK_STATE_MAX_LETTERS];
    struct bytes letters = task_state_format(state, layout, room);
    if (!letters.data)
        letters = BYTES("?");
    for (size_t i = 0; i < letters.size; i++)
        buffer_printf(&printer->line, "%s%c", i && letters.data[i] != '+' ? "|" : "",
                      letters.data[i]);
}

static void print_number(struct printer *printer, const struct arg *arg, struct bytes style) {
    struct buffer *line = &printer->line;
    uint64_t number = (uint64_t)arg->value.integer;
    if (bytes_take_prefix(&style, "hex"))
        buffer_printf(line, "%0*" PRIx64, style.size ? style.data[0] - '0' : 1, number);
    else if (bytes_is(style, "state"))
        print_state(printer, (uint16_t)number);
    else if (bytes_is(style, "cpu"))
        buffer_printf(line, "%03" PRId64, arg->value.integer);
    else if (bytes_is(style, "char") && (char)number)
        buffer_append_char(line, (char)number);
    else if (bytes_is(style, "phase"))
        buffer_append_char(line, number ? 'B' : 'E');
    else if (bytes_is(style, "handled"))
        buffer_append_text(line, number ? "handled" : "unhandled");
    else if (bytes_is(style, "softirq") && softirq_name(number))
        buffer_append_text(line, softirq_name(number));
    else if (bytes_is(style, "device"))
        buffer_printf(line, "%" PRIu64 ":%" PRIu64, number >> DEVICE_MINOR_BITS,
                      number % (1U << DEVICE_MINOR_BITS));
    else if (bytes_is(style, "pages"))
        buffer_printf(line, "%" PRIu64, number << PAGE_BITS);
    else if (bytes_is(arg->key, "gfp_flags"))
        buffer_printf(line, "0x%" PRIx64, number);
    else if (arg->type == ARG_INT)
        buffer_printf(line, "%" PRId64, arg->value.integer);
    else
        buffer_printf(line, "%" PRIu64, number);
}

static void print_text(struct buffer *line, struct bytes text, struct bytes style) {
    if (bytes_is(style, "line") && bytes_ends_with(text, "\n"))
        text.size--;
    if (!bytes_is(style, "bytes")) {
        buffer_append(line, text);
        return;
    }
    for (size_t i = 0; i < text.size; i++)
        buffer_printf(line, "%s%02x", i ? "-" : "", (uint8_t)text.data[i]);
}

struct placeholder {
    struct printer *printer;
    bool has_key;
    struct bytes key;  /* empty for the arg's own */
    struct bytes name; /* absent for every arg */
    struct bytes style;
};

static void print_arg(void *context, const struct arg *arg) {
    const struct placeholder *place = context;
    struct buffer *line = &place->printer->line;
    if (place->name.data && !bytes_equal(arg->key, place->name))
        return;
    struct bytes key = place->key.size ? place->key : arg->key;
    if (place->has_key && bytes_is(key, FTRACE_DETAILS_KEY))
        buffer_append_char(line, ' ');
    else if (place->has_key)
        buffer_printf(line, " %.*s=", BYTES_FORMAT(key));
    if (arg->value.type == VALUE_INT)
        print_number(place->printer, arg, place->style);
    else if (arg->value.type == VALUE_REAL)
        buffer_printf(line, "%f", arg->value.real);
    else if (arg->value.type == VALUE_TEXT)
        print_text(line, arg->value.bytes, place->style);
}

static void print_placeholder(struct placeholder *place) {
    arg_store_visit(&place->printer->trace->args, place->printer->arg_set,
                    &(struct arg_visitor){print_arg, place, place->name});
}

static void print_template(struct printer *printer, struct bytes rest) {
    for (struct template_hole hole; template_take_hole(&rest, &hole);) {
        buffer_append(&printer->line, hole.before);
        print_placeholder(
            &(struct placeholder){printer, hole.label.data, hole.label, hole.name, hole.style});
    }
    buffer_append(&printer->line, rest);
}

/* Tools that read this form split the task from its tid at a dash. */
static void print_task(struct buffer *line, const struct trace *trace, row_id utid) {
    const struct thread_table *threads = thread_table(trace);
    int64_t tid = column_int(&threads->tid, utid);
    int64_t pid = column_int(&process_table(trace)->pid, column_row(&threads->upid, utid));
    struct bytes name = tid ? column_text(&threads->name, utid) : BYTES("<idle>");
    if (!name.size)
        name = BYTES("<unknown>");
    buffer_printf(line, "%*.*s", TASK_NAME_WIDTH, BYTES_FORMAT(name));
    for (size_t i = 0; i < line->size; i++)
        if (line->data[i] == '-')
            line->data[i] = '_';
    buffer_printf(line, "-%-5" PRId64, tid);
    if (pid == NULL_INT || !pid)
        buffer_append_text(line, " (-----)");
    else
        buffer_printf(line, " (%5" PRId64 ")", pid);
}

/* A line of text may have been kept as it was printed. */
static bool has_named_fields(struct printer *printer) {
    struct buffer scratch = {0};
    struct value details = arg_store_find(&printer->trace->args, printer->arg_set,
                                          BYTES(FTRACE_DETAILS_KEY), &scratch);
    buffer_free(&scratch);
    return printer->arg_set != NO_ROW && details.type == VALUE_NULL;
}

static void print_event(struct printer *printer, const struct ftrace_event_table *events,
                        row_id row) {
    struct bytes name = column_text(&events->name, row);
    int64_t ts = column_int(&events->ts, row);
    int64_t ucpu = column_int(&events->ucpu, row);
    printer->machine = (row_id)(ucpu / CPUS_PER_MACHINE);
    printer->arg_set = column_row(&events->arg_set_id, row);
    const struct event_template *template = NULL;
    for (size_t i = 0; !template && i < ARRAY_COUNT(templates); i++)
        if (bytes_is(name, templates[i].event))
            template = &templates[i];
    if (template && template->is_mark)
        name = BYTES("tracing_mark_write");

    print_task(&printer->line, printer->trace, column_row(&events->utid, row));
    buffer_printf(&printer->line,
                  " [%03" PRId64 "] .... %" PRId64 ".%06" PRId64 ": %.*s:", ucpu % CPUS_PER_MACHINE,
                  ts / NS_PER_SECOND, ts % NS_PER_SECOND / NS_PER_US, BYTES_FORMAT(name));
    if (template && has_named_fields(printer))
        print_template(printer, bytes_of(template->text));
    else
        print_placeholder(&(struct placeholder){printer, .has_key = true});
}

static void to_ftrace(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const char *schema = count > 1 ? (const char *)sqlite3_value_text(arguments[1]) : NULL;
    struct printer printer = {function_trace(context, schema)};
    struct value id = host_read_value(arguments[0]);
    if (!printer.trace || id.type == VALUE_NULL)
        return;
    struct error error = {0};
    const struct ftrace_event_table *events = ftrace_events_of(printer.trace, &error);
    if (!events) {
        host_return_error(context, &error);
        return;
    }
    if (id.type != VALUE_INT || (uint64_t)id.integer >= events->base.row_count) {
        function_fail(context, "the argument is not an id in ftrace_event");
        return;
    }
    print_event(&printer, events, (row_id)id.integer);
    host_return_value(context, value_text(buffer_bytes(&printer.line)));
    buffer_free(&printer.line);
}

DEFINE_FUNCTION(to_ftrace, .description = "An ftrace event as a line of the kernel's text form.",
                .parameters = {{"id", "LONG", "A row of ftrace_event."},
                               {"trace", "STRING",
                                "The trace; by default the one that the statement reads.", true}},
                .returns = "STRING", .call = to_ftrace);
