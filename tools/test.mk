# make test             the unit tests, the SQL tests, and the cases and checks of ../shared
# make test-producers   record files with perf, java, node and clang, and compare with their reports;
#                       open the pictures in Chromium
# make test-snapshots   the conformance cases, each on a snapshot of its trace
# make test-threads     what uses threads, under ThreadSanitizer
# make test-recipes     the packages, and the recipes of the docs
#
# TESTS narrows the SQL tests: make VARIANT=dev test-sql TESTS='-k span_join'.

UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
# The stock shell is not built with a sanitizer, so its runtime has to be loaded first.
PRELOAD_asan = $(shell $(CC) -print-file-name=libasan.so)
PRELOAD_tsan = $(shell $(CC) -print-file-name=libtsan.so)
PYTEST = PERFETTO_EXT=$(abspath $(EXTENSION)) PERFETTO_EXT_PRELOAD=$(PRELOAD_$(VARIANT)) \
	SQLITE3=$(SQLITE3) $(PYTHON) -m pytest -q -rs
CONFORMANCE = sh tools/conformance.sh $(SHARED) --ext $(abspath $(EXTENSION))
CHECKS = sh tools/shared.sh $(SHARED)/checks/run

.PHONY: test $(addprefix test-,unit sql conformance checks producers snapshots threads recipes)
.SECONDARY: $(UNIT_TESTS:=.o)

test:
	@sh tools/setup.sh test
	@$(MAKE) $(JOBS) -s all
	@$(MAKE) $(JOBS) -s -O test-sql test-unit test-conformance test-checks

$(BUILD)/objects.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/objects.a
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka -lsqlite3

# Linking each with a release's objects would optimize the whole extension once more.
ifeq ($(VARIANT),release)
test-unit:
	@$(MAKE) VARIANT=asan test-unit
else
test-unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit 1; done
endif

test-sql: all
	$(PYTEST) tests/sql $(TESTS)

test-conformance: all $(BUILD)/shell
	@SQLITE3=$(SQLITE3) $(CONFORMANCE) --sqlite3 $(abspath $(BUILD)/shell)

$(BUILD)/shell:
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nLD_PRELOAD=%s exec "$$SQLITE3" "$$@"\n' '$(PRELOAD_$(VARIANT))' > $@
	@chmod +x $@

test-snapshots: all
	@SQLITE3=$(SQLITE3) $(CONFORMANCE) --sqlite3 $(abspath tools/snapshot_shell.sh)

test-checks: perfetto_ext.so
	@$(CHECKS) answers/ host/

# No two recordings are alike, and a busy machine can spoil one: it may lose samples, or miss a
# function. So a failure is printed, and counts if the tests fail on new recordings too.
test-producers: all perfetto_ext.so
	$(PYTEST) tests/producers $(TESTS) || $(PYTEST) tests/producers $(TESTS)
	$(PYTEST) tests/browser
	@$(CHECKS) producers/

test-threads:
	@$(MAKE) $(JOBS) -s VARIANT=tsan test-sql TESTS='-k "threads or batch or ftrace_streams"'

# It needs micromamba and npm. What it builds anew, better-sqlite3 too, it builds unoptimized, and
# ccache spares it doing so for each package.
test-recipes: all
	[ -x build/recipes/bin/datasette ] || micromamba create -y -q -p $(CURDIR)/build/recipes \
		-c conda-forge python=3.12 pip setuptools pandas datasette dask-core distributed
	env -u MAKEFLAGS CFLAGS='-O0 -fno-lto' CXXFLAGS=-O0 TOOLS=$(CURDIR)/build/recipes \
		CC='ccache cc' CCACHE_DIR=$(CURDIR)/build/ccache \
		$(PYTHON) -m pytest -q tests/recipes $(TESTS)

-include $(UNIT_TESTS:=.d)
