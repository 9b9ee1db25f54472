# The tests, for the variant being built. TESTS narrows the SQL tests: TESTS='-k span_join'.

UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
# The stock shell is not built with a sanitizer, so its runtime has to be loaded first.
PRELOAD_asan = $(shell $(CC) -print-file-name=libasan.so)
PRELOAD_tsan = $(shell $(CC) -print-file-name=libtsan.so)

.PHONY: test test-unit test-sql test-conformance test-threads test-recipes
.SECONDARY: $(UNIT_TESTS:=.o)

test:
	@sh tools/setup.sh test
	@$(MAKE) $(JOBS) -s all $(UNIT_TESTS)
	@$(MAKE) -s test-unit test-sql test-conformance

# A unit test takes only the objects that it needs.
$(BUILD)/objects.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/objects.a
	@echo "LINK $@"
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka -lsqlite3

test-unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit 1; done

test-sql: $(EXTENSION)
	PERFETTO_EXT=$(abspath $(EXTENSION)) PERFETTO_EXT_PRELOAD=$(PRELOAD_$(VARIANT)) SQLITE3=$(SQLITE3) \
		$(PYTHON) -m pytest -q tests/sql $(TESTS)

test-threads:
	@$(MAKE) $(JOBS) -s VARIANT=tsan test-sql TESTS='-k "test_threads or test_batch"'

# Slow: it builds both packages and better-sqlite3. It needs micromamba and npm.
test-recipes: perfetto_ext.so
	[ -x build/recipes/bin/datasette ] || micromamba create -y -q -p $(CURDIR)/build/recipes \
		-c conda-forge python=3.12 pip pandas datasette dask-core distributed
	TOOLS=$(CURDIR)/build/recipes $(PYTHON) -m pytest -q tests/recipes $(TESTS)

test-conformance: $(EXTENSION)
	@printf '#!/bin/sh\nLD_PRELOAD=%s exec %s "$$@"\n' '$(PRELOAD_$(VARIANT))' $(SQLITE3) > $(BUILD)/shell
	@chmod +x $(BUILD)/shell
	@sh tools/conformance.sh $(SHARED) --ext $(abspath $(EXTENSION)) --sqlite3 $(abspath $(BUILD)/shell)

-include $(UNIT_TESTS:=.d)
