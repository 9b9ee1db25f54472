# make sweeps   fail each allocation, cut each trace and interrupt at many points, under ASan
# make fuzz     run each fuzz target for FUZZ_SECONDS; FUZZ_TARGETS narrows them
#
# Both start from build/corpus, where `make test-sql` leaves every trace that the tests wrote.

SWEEP_POINTS ?= 1000
FUZZ_SECONDS ?= 300
FUZZ_FORMATS = $(shell grep -rhoP '^DEFINE_FORMAT.\K\w+' parsers)
FUZZ_TARGETS ?= $(FUZZ_FORMATS) compression script
FUZZERS := trace script snapshot
HOSTED = $(OBJECTS) $(BUILD)/tests/fuzz/host.o

.PHONY: sweeps fuzz
.SECONDARY: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c))

build/corpus:
	@$(MAKE) -s test-sql

sweeps: samples build/corpus
	@$(MAKE) $(JOBS) -s VARIANT=asan build/asan/sweeps
	cd build/samples && ASAN_OPTIONS=handle_sigill=1 ../asan/sweeps ../corpus $(SWEEP_POINTS)

$(BUILD)/sweeps: $(BUILD)/tests/fuzz/sweeps.o $(HOSTED)
	@$(CC) $(ALL_CFLAGS) -Wl,--wrap=malloc,--wrap=realloc -o $@ $^ $(LIBRARIES) -lcmocka -lsqlite3

fuzz: samples build/corpus
	@$(MAKE) $(JOBS) -s VARIANT=fuzz CC=clang $(FUZZERS:%=build/fuzz/fuzz_%)
	@$(MAKE) $(JOBS) -s -k $(FUZZ_TARGETS:%=fuzz-%)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(HOSTED)
	@$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) -lsqlite3 \
		$(if $(filter snapshot,$*),-Xlinker --wrap=ZSTD_decompress -Xlinker --wrap=column_adopt)

# What a target finds stays in build/fuzz/found/<target>, and a failing input beside that folder.
FUZZ_INPUT_script := -max_len=8192 ../../../sql_stdlib
FUZZ_INPUT_snapshot := -max_len=64
fuzz-%:
	@mkdir -p build/fuzz/found/$*
	@cd build/fuzz/found && FUZZ_FORMAT=$* FUZZ_SNAPSHOTS='../../../tests/snapshots/*/*.snapshot' \
		ASAN_OPTIONS=quarantine_size_mb=32 ../fuzz_$(or $(filter $(FUZZERS),$*),trace) \
		-max_total_time=$(FUZZ_SECONDS) -seed=1 -entropic=0 -timeout=20 -artifact_prefix=$*- \
		$* $(or $(FUZZ_INPUT_$*),-max_len=8192 ../../corpus) > $*.log 2>&1 \
		|| { tail -n 60 $*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 build/fuzz/found/$*.log)"

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
