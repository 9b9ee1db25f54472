#include "parsers/perf/spe_packets.h"

#include "parsers/input/little_endian.h"

/* A header's bits 5 and 4 give the size of its payload, and its lowest may give an index. */
enum {
    HEADER_PADDING = 0x00,
    HEADER_END = 0x01,
    HEADER_EXTENSION = 0x20, /* has two more bits of the index, and the header proper follows */
    FIRST_WITH_PAYLOAD = 0x40,
    HEADER_EVENTS = 0x42,
    HEADER_SOURCE = 0x43,
    HEADER_OPERATION = 0x48,
    HEADER_CONTEXT = 0x64,
    HEADER_TIMESTAMP = 0x71,
    HEADER_COUNTER = 0x98,
    HEADER_ADDRESS = 0xb0,
    SIZE_BITS = 0x30,
};

enum {
    ADDRESS_OF_INSTRUCTION = 0,
    ADDRESS_VIRTUAL = 2,
    ADDRESS_PHYSICAL = 3,
};

enum {
    CLASS_OTHER,
    CLASS_MEMORY,
    CLASS_BRANCH,
};

/* An address is 56 bits. The byte above has a tag or flags. */
#define ADDRESS_BITS (UINT64_MAX >> 8)

/* The kernel's addresses have bit 55 set, and all above it. */
static uint64_t virtual_address(uint64_t payload) {
    return payload >> 55 & 1 ? payload | ~ADDRESS_BITS : payload & ADDRESS_BITS;
}

static void read_address(struct spe_record *record, unsigned index, uint64_t payload) {
    if (index == ADDRESS_OF_INSTRUCTION) {
        record->has_pc = true;
        record->pc = virtual_address(payload);
        record->level = payload >> 61 & 3;
    } else if (index == ADDRESS_VIRTUAL) {
        record->virtual_address = virtual_address(payload);
    } else if (index == ADDRESS_PHYSICAL) {
        record->physical_address = payload & ADDRESS_BITS;
    }
}

static enum spe_operation operation_of(unsigned class, uint64_t payload) {
    switch (class) {
    case CLASS_OTHER: /* subclasses 0000000x and 0xxx1xx0 */
        return payload <= 1 ? SPE_OTHER : (payload & 0x89) == 0x08 ? SPE_VECTOR : SPE_UNKNOWN;
    case CLASS_MEMORY:
        return payload & 1 ? SPE_STORE : SPE_LOAD;
    case CLASS_BRANCH:
        return SPE_BRANCH;
    default:
        return SPE_UNKNOWN;
    }
}

static void read_packet(struct spe_record *record, unsigned header, unsigned index,
                        uint64_t payload) {
    if ((header & ~7U) == HEADER_ADDRESS) {
        read_address(record, index, payload);
    } else if ((header & ~7U) == HEADER_COUNTER && index < SPE_LATENCY_COUNT) {
        record->latencies[index] = (uint16_t)payload;
    } else if ((header & ~3U) == HEADER_OPERATION) {
        record->operation = (uint8_t)operation_of(header & 3, payload);
    } else if ((header & ~3U) == HEADER_CONTEXT) {
        record->has_context = true;
        record->context = (uint32_t)payload;
    } else if ((header & ~(unsigned)SIZE_BITS) == HEADER_EVENTS) {
        record->events = payload;
    } else if ((header & ~(unsigned)SIZE_BITS) == HEADER_SOURCE) {
        record->has_source = true;
        record->source = (uint16_t)payload;
    } else if (header == HEADER_TIMESTAMP) {
        record->ticks = payload;
    }
}

enum spe_outcome spe_take_record(struct bytes *rest, struct spe_record *record) {
    *record = (struct spe_record){0};
    bool has_begun = false;
    while (rest->size) {
        unsigned header = (unsigned)le_take_number(rest, 1);
        unsigned index = 0;
        if (header >= HEADER_EXTENSION && header < FIRST_WITH_PAYLOAD) {
            index = (header & 3) << 3;
            header = (unsigned)le_take_number(rest, 1);
        }
        if (header == HEADER_PADDING || (header == HEADER_END && !has_begun))
            continue;
        has_begun = true;
        size_t size = header < FIRST_WITH_PAYLOAD ? 0 : (size_t)1 << ((header & SIZE_BITS) >> 4);
        uint64_t payload = le_take_number(rest, size);
        if (!rest->data)
            break;
        read_packet(record, header, index | (header & 7), payload);
        if (header == HEADER_END || header == HEADER_TIMESTAMP)
            return SPE_RECORD;
    }
    return has_begun ? SPE_CUT_SHORT : SPE_END_OF_DATA;
}
