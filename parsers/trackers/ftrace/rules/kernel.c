/* What the kernel itself does on a CPU: interrupts, timers, work items, signals and traced calls.
 */
#include "parsers/trackers/ftrace/rules/rule.h"
#include "store/schema/ftrace.h"

static const struct track_kind irq = {"cpu_irq", .dimensions = {{"cpu"}}, "Irq Cpu {cpu}"};
static const struct track_kind softirq = {"cpu_softirq", .dimensions = {{"cpu"}},
                                          "SoftIrq Cpu {cpu}"};
static const struct track_kind hrtimer = {"cpu_hrtimer", .dimensions = {{"cpu"}},
                                          "Hrtimer Cpu {cpu}"};
static const struct track_kind hotplug = {"cpu_hotplug", .dimensions = {{"cpu"}},
                                          "CPU Hotplug {cpu}"};
static const struct track_kind thread_calls = {"thread_funcgraph", .dimensions = {{"utid"}},
                                               "Funcgraph"};
/* Every CPU's idle task has tid 0, so their calls cannot share a track. */
static const struct track_kind idle_calls = {"cpu_funcgraph", .dimensions = {{"cpu"}},
                                             "swapper{cpu} -funcgraph"};

DEFINE_NAMES(irq_outcome, "unhandled", [1] = "handled");
DEFINE_NAMES(softirq_name, NULL, "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "BLOCK_IOPOLL",
             "TASKLET", "SCHED", "HRTIMER", "RCU");

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"irq_handler_entry", RULE_BEGIN, &irq, .category = "irq", .name = "IRQ ({name})"},
    {"irq_handler_exit", RULE_END, &irq, .category = "irq", .args = "ret={ret:irq_outcome}"},
    {"local_timer_entry", RULE_BEGIN, &irq, .category = "irq", .name = "IRQ (LocalTimer)"},
    {"local_timer_exit", RULE_END, &irq, .category = "irq"},
    {"softirq_entry", RULE_BEGIN, &softirq, .category = "irq", .name = "{vec:softirq_name}"},
    {"softirq_exit", RULE_END, &softirq, .category = "irq", .args = "vec={vec:int}"},
    {"hrtimer_expire_entry", RULE_BEGIN, &hrtimer, .category = "hrtimer", .name = "{function}"},
    {"hrtimer_expire_exit", RULE_END, &hrtimer, .category = "hrtimer"},

    {"workqueue_execute_start", RULE_BEGIN, .category = "workqueue", .name = "{function}",
     .args = "cpu={:signed_cpu}"},
    {"workqueue_execute_end", RULE_END, .category = "workqueue"},

    {"signal_generate", RULE_INSTANT, .on = {"{pid:thread}"}, .name = "{:event}",
     .args = "signal.sig={sig}"},
    {"signal_deliver", RULE_INSTANT, .name = "{:event}", .args = "signal.sig={sig}"},

    {"cpuhp_enter cpuhp_multi_enter", RULE_BEGIN, &hotplug, {"{cpu}"}, .category = "cpu",
     .name = "cpuhp({idx})", .args = "action_cpu={:cpu}, cpuhp_idx={idx}"},
    {"cpuhp_exit", RULE_END, &hotplug, {"{cpu}"}},

    {"sched_cpu_util_cfs", RULE_COUNTER,
     COUNTER_TRACK("cpu_utilization", {{"cpu"}}, "Cpu {cpu} Util"), {"{cpu}"},
     .value = "{cpu_util}"},
    {"sched_cpu_util_cfs", RULE_COUNTER,
     COUNTER_TRACK("cpu_capacity", {{"cpu"}}, "Cpu {cpu} Cap"), {"{cpu}"},
     .value = "{capacity}"},
    {"sched_cpu_util_cfs", RULE_COUNTER,
     COUNTER_TRACK("cpu_nr_running", {{"cpu"}}, "Cpu {cpu} Nr Running"), {"{cpu}"},
     .value = "{nr_running}"},

    {"funcgraph_entry", RULE_BEGIN, &thread_calls, .name = "{func}", .when = "{:tid} != 0"},
    {"funcgraph_exit", RULE_END, &thread_calls, .name = "{func}", .when = "{:tid} != 0"},
    {"funcgraph_entry", RULE_BEGIN, &idle_calls, .name = "{func}", .when = "{:tid} == 0"},
    {"funcgraph_exit", RULE_END, &idle_calls, .name = "{func}", .when = "{:tid} == 0"},

    {"kprobe_event", RULE_BEGIN, .name = "{name}", .when = "{type} == 1"},
    {"kprobe_event", RULE_END, .name = "{name}", .when = "{type} == 2"},
    {"kprobe_event", RULE_INSTANT, .name = "{name}", .when = "{type} == 3"},
};
/* clang-format on */

DEFINE_FTRACE_RULES(kernel, rules);
