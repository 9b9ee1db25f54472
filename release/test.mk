# The tests of one target, whose programs run here through host.sh.

include release/native.mk
HOST := $(CURDIR)/$(RELEASE_TOOLS)/hosts/$(TARGET)
ON_TARGET := PERFETTO_EXT_TARGET=$(TARGET) PERFETTO_EXT=$(EXTENSION) PERFETTO_EXT_HOST=$(HOST)

.PHONY: test-programs test-target
test-programs: $(BUILD)/count_slices$(PROGRAM_SUFFIX) $(if $(filter-out macos,$(SYSTEM)),$(HOST)/ready)

$(HOST)/ready: release/host.sh
	@sh $< $(TARGET) $(HOST)

$(BUILD)/examples/static/count_slices.o: CFLAGS += -Ibindings/c
$(BUILD)/count_slices$(PROGRAM_SUFFIX): $(BUILD)/examples/static/count_slices.o $(SQLITE_OBJECT) $(STATIC)
	@$(LINK)

# No distribution's shell is to be had for these, so it is built from SQLite's source as it is.
ifneq ($(filter musl-% linux-x86_64,$(TARGET)),)
test-programs: $(BUILD)/sqlite3
$(BUILD)/sqlite3: $(BUILD)/upstream/sqlite3/whole/shell.o $(SQLITE_OBJECT)
	@$(LINK)
endif

# The unit tests hold NEON to the portable scans.
ifeq ($(TARGET),linux-aarch64)
TARGET_UNITS := $(patsubst %.c,$(BUILD)/%.arm,$(wildcard tests/unit/test_$(if $(QUICK),json_)*.c))
test-programs: $(TARGET_UNITS)
$(BUILD)/%.arm: $(BUILD)/%.o $(OBJECTS) $(LIBRARY_OBJECTS) $(SQLITE_OBJECT) | $(HOST)/ready
	@$(LINK) $(HOST)/root/usr/lib/aarch64-linux-gnu/libcmocka.so.0
endif

# Wine takes ten times as long to start a program if its server has to start too.
test-target:
	@echo "== $(TARGET)"
	@[ ! -e $(HOST)/wineserver ] || { $(HOST)/wineserver --persistent=30 && $(HOST)/run wineboot; } >/dev/null 2>&1 || true
	@for test in $(TARGET_UNITS); do $(HOST)/run $$test || exit 1; done
	@$(ON_TARGET) $(PYTHON) -m pytest -q -rs $(if $(QUICK),$(QUICK_TESTS),tests/sql) $(TESTS)
	@$(if $(QUICK),,sh tools/conformance.sh $(SHARED) --ext $(abspath $(EXTENSION)) --sqlite3 $(HOST)/sqlite3)
