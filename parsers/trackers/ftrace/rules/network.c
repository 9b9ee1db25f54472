/* Network interfaces and TCP. */

#include "parsers/trackers/ftrace/rules/rule.h"

enum {
    KB = 1024
};
/* Linux's numbers, which the host's headers need not share. */
enum {
    FAMILY_IPV4 = 2,
    FAMILY_IPV6 = 10,
    PROTOCOL_TCP = 6,
    ETHERNET_IPV4 = 0x800,
    ETHERNET_IPV6 = 0x86dd
};
enum {
    STATE_ESTABLISHED = 1,
    STATE_SYN_SENT = 2
};

static const struct track_kind receive_offload = {"cpu_napi_gro", .dimensions = {{"cpu"}},
                                                  "Napi Gro Cpu {cpu}"};
static const struct track_kind tcp_stream = {
    "net_socket_set_state", .dimensions = {{"tcp_stream_idx"}}, "TCP stream#{tcp_stream_idx}"};

static const char *const tcp_states[] = {
    "UNKNOWN", "ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2",   "TIME_WAIT",
    "CLOSE",   "CLOSE_WAIT",  "LAST_ACK", "LISTEN",   "CLOSING",   "NEW_SYN_RECV"};

DEFINE_CONVERSION(ip_version) {
    if (field.value != ETHERNET_IPV4 && field.value != ETHERNET_IPV6)
        return NO_DATUM;
    return datum_text(event, field.value == ETHERNET_IPV4 ? "IP" : "IPV6");
}

/* Sockets are numbered from 1 as they appear. One that is not TCP over IP has no number. */
DEFINE_CONVERSION(tcp_stream) {
    uint64_t family = ftrace_uint(event, "family");
    if (ftrace_uint(event, "protocol") != PROTOCOL_TCP ||
        (family != FAMILY_IPV4 && family != FAMILY_IPV6) ||
        max_size(ftrace_uint(event, "oldstate"), ftrace_uint(event, "newstate")) >=
            ARRAY_COUNT(tcp_states))
        return NO_DATUM;
    int64_t *number = FTRACE_REMEMBERED(event, &tcp_stream, field.value);
    if (number && *number)
        return datum_int(*number);
    int64_t *count = FTRACE_REMEMBERED(event, tcp_states, 0);
    int64_t next = count ? ++*count : 0;
    number = FTRACE_REMEMBERED(event, &tcp_stream, field.value);
    if (number)
        *number = next;
    return datum_int(next);
}

DEFINE_CONVERSION(tcp_state) {
    struct trace *trace = event->trace;
    const char *name = NAME_OR(tcp_states, field.value, "");
    if (field.value == STATE_SYN_SENT)
        return datum_string(
            trace_intern_printf(trace, "TCP_%s(pid=%u)", name, (unsigned)event->tid));
    if (field.value == STATE_ESTABLISHED)
        return datum_string(trace_intern_printf(trace, "TCP_%s(sport=%u,dport=%u)", name,
                                                (unsigned)ftrace_uint(event, "sport"),
                                                (unsigned)ftrace_uint(event, "dport")));
    return datum_string(trace_intern_printf(trace, "TCP_%s", name));
}

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"netif_receive_skb", RULE_TOTAL,
     COUNTER_TRACK("net_receive", {{"network_interface", true}}, "{network_interface} Received KB"),
     {"{name}"}, .value = "{len}", .unit = KB, .args = "cpu={:cpu}, len"},
    {"net_dev_xmit", RULE_TOTAL,
     COUNTER_TRACK("net_transmit", {{"network_interface", true}}, "{network_interface} Transmitted KB"),
     {"{name}"}, .value = "{len}", .unit = KB, .args = "cpu={:cpu}, len", .when = "{rc} == 0"},
    {"kfree_skb", RULE_TOTAL, COUNTER_TRACK("net_kfree_skb", .name = "Kfree Skb IP Prot"),
     .args = "protocol={protocol:ip_version}", .when = "{protocol:ip_version} != 0"},

    {"napi_gro_receive_entry", RULE_BEGIN, &receive_offload, .category = "napi_gro",
     .name = "{name}", .args = "len={len:int}"},
    {"napi_gro_receive_exit", RULE_END, &receive_offload, .category = "napi_gro", .args = "ret"},

    {"inet_sock_set_state", RULE_REPLACE, &tcp_stream, {"{skaddr:tcp_stream}"},
     .category = "tcp_state", .name = "{newstate:tcp_state}"},
    {"tcp_retransmit_skb", RULE_INSTANT,
     SLICE_TRACK("net_tcp_retransmit_skb", .name = "TCP Retransmit Skb"), .category = "tcp_event",
     .name = "sport={sport},dport={dport}"},
};
/* clang-format on */

DEFINE_FTRACE_RULES(network, rules);
