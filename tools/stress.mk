# make sweeps   fail each allocation, cut each trace and interrupt at many points, under ASan
# make fuzz     run each fuzz target for FUZZ_SECONDS; FUZZ_TARGETS narrows them
#
# Both start from build/corpus, where `make test-sql` leaves every trace that the tests wrote.

SWEEP_POINTS ?= 1000
FUZZ_SECONDS ?= 300
FUZZ_FORMATS = $(shell grep -rhoP '^DEFINE_FORMAT.\K\w+' parsers)
FUZZ_TARGETS ?= $(FUZZ_FORMATS) compression script
HOSTED = $(OBJECTS) $(BUILD)/tests/fuzz/host.o

.PHONY: sweeps fuzz
.SECONDARY: $(BUILD)/tests/fuzz/host.o $(BUILD)/tests/fuzz/fuzz_trace.o $(BUILD)/tests/fuzz/fuzz_script.o

build/corpus:
	@$(MAKE) -s test-sql

sweeps: samples build/corpus
	@$(MAKE) $(JOBS) -s VARIANT=asan build/asan/sweeps
	cd build/samples && ../asan/sweeps ../corpus $(SWEEP_POINTS)

$(BUILD)/sweeps: $(BUILD)/tests/fuzz/sweeps.o $(HOSTED)
	@$(CC) $(ALL_CFLAGS) -Wl,--wrap=malloc,--wrap=realloc -o $@ $^ $(LIBRARIES) -lcmocka -lsqlite3

fuzz: samples build/corpus
	@$(MAKE) $(JOBS) -s VARIANT=fuzz CC=clang build/fuzz/fuzz_trace build/fuzz/fuzz_script
	@$(MAKE) $(JOBS) -s -k $(FUZZ_TARGETS:%=fuzz-%)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(HOSTED)
	@$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) -lsqlite3

# What a target finds stays in build/fuzz/found/<target>, and a failing input beside that folder.
fuzz-%:
	@mkdir -p build/fuzz/found/$*
	@cd build/fuzz/found && FUZZ_FORMAT=$* ASAN_OPTIONS=quarantine_size_mb=32 \
		../$(if $(filter script,$*),fuzz_script,fuzz_trace) \
		-max_total_time=$(FUZZ_SECONDS) -seed=1 -entropic=0 -max_len=8192 -timeout=20 \
		-artifact_prefix=$*- $* $(if $(filter script,$*),../../../sql_stdlib,../../corpus) > $*.log 2>&1 \
		|| { tail -n 60 $*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 build/fuzz/found/$*.log)"

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
