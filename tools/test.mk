# The tests, for the variant being built. TESTS narrows the SQL tests: TESTS='-k span_join'.

UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
# The stock shell is not built with a sanitizer, so its runtime has to be loaded first.
PRELOAD_asan = $(shell $(CC) -print-file-name=libasan.so)
PRELOAD_tsan = $(shell $(CC) -print-file-name=libtsan.so)

.PHONY: test test-unit test-sql
.SECONDARY: $(UNIT_TESTS:=.o)

test: test-unit test-sql

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(OBJECTS)
	@echo "LINK $@"
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka -lsqlite3

test-unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit 1; done

test-sql: $(EXTENSION)
	PERFETTO_EXT=$(abspath $(EXTENSION)) PERFETTO_EXT_PRELOAD=$(PRELOAD_$(VARIANT)) SQLITE3=$(SQLITE3) \
		$(PYTHON) -m pytest -q tests/sql $(TESTS)

-include $(UNIT_TESTS:=.d)
