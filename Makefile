# make           build ./perfetto_ext.so and ./perfetto-sql
# make test      run the unit and SQL tests
# make demo      print answers from a small generated trace
# make install   let `.load perfetto_ext` work from any folder (PREFIX, DESTDIR)
# make static    build/static/libperfetto_ext.a, for programs that link SQLite in
# make dist      cross-build the packages of every system into dist/ (release/dist.mk)
# make docs      rewrite the reference pages and tests/sql/surface.txt from the catalog
# make bench     time the benchmark's workloads (BENCH='--scale 10 load-')
#
# VARIANT=asan, tsan or dev builds into build/<variant>/ and leaves ./perfetto_ext.so alone.

VARIANT ?= release
SYSTEM := linux
BUILD := build/$(VARIANT)
GENERATED := build/generated
EXTENSION := $(BUILD)/perfetto_ext.so
COMMAND := $(BUILD)/perfetto-sql
NM ?= nm
OBJCOPY ?= objcopy
PYTHON ?= /usr/bin/python3
SQLITE3 ?= sqlite3
# Not /usr/local: the loader finds only files named lib* there.
PREFIX ?= /usr
SHARED ?= ../shared
JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
MAKEFLAGS += --no-print-directory

# Left to itself GCC clears small structs with a slow string instruction, and copies them with wide
# loads that stall behind the narrow stores before them. Other compilers refuse these flags.
TUNING := -fno-tree-slp-vectorize \
	$(foreach op,memset memcpy,-m$(op)-strategy=vector_loop:256:noalign,libcall:-1:noalign)
TUNING := $(shell $(CC) $(TUNING) -E - </dev/null >/dev/null 2>&1 && echo $(TUNING))
FLAGS_release := -O2 -flto=auto $(TUNING)
FLAGS_static := -O2 $(TUNING)
FLAGS_dev := -O2 -g -DCHECK_INVARIANTS $(TUNING)
SANITIZED := -g1 -DCHECK_INVARIANTS -DMEM_USE_MALLOC_ONLY
# Undefined behaviour traps, and ASan prints the stack. UBSan's own messages would take half a million
# relocations at each start.
CHECKED := $(SANITIZED) -fsanitize=address,undefined -fsanitize-undefined-trap-on-error
FLAGS_asan := -Og $(CHECKED)
FLAGS_tsan := -O1 $(SANITIZED) -fsanitize=thread
FLAGS_fuzz := -O1 $(CHECKED) -fsanitize=fuzzer-no-link
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-missing-field-initializers $(WERROR)
LANGUAGE = -std=c11 $(FEATURES) -I. -I$(GENERATED)
# What is particular to a system stays in files named for it: see base/os.h.
FEATURES = $(if $(filter %_linux.c %_posix.c %_macos.c tests/%,$<),-D_GNU_SOURCE,-D_XOPEN_SOURCE=700)
FOREIGN_linux := %_macos.c %_windows.c
FOREIGN_macos := %_linux.c %_windows.c
FOREIGN_windows := %_linux.c %_macos.c %_posix.c
of_system = $(filter-out $(FOREIGN_$(SYSTEM)),$1)
# On every processor a char is signed and a * b + c is rounded twice, so the answers are the same.
PORTABLE := -fPIC -fvisibility=hidden -fsigned-char -ffp-contract=off
ALL_CFLAGS = $(LANGUAGE) $(PORTABLE) -fno-plt -pthread $(FLAGS_$(VARIANT)) $(WARNINGS) $(CFLAGS)
LIBRARIES := -lprotobuf-c -lzstd -lz -lpcre2-8 -lm
NEEDED_HEADERS := sqlite3ext.h protobuf-c/protobuf-c.h zstd.h zlib.h pcre2.h xxhash.h \
	$(if $(filter no,$(LIBDW)),,elfutils/libdw.h) libiberty/demangle.h histedit.h

# A target of the release brings its own compiler, system and libraries.
include release/targets.mk
SOURCES := $(call of_system,$(sort $(shell find base ext functions parsers store -name '*.c')))
HEADERS := $(sort $(shell find base ext functions parsers store -name '*.h'))
PROTOS := $(sort $(shell find functions parsers sql_stdlib -name '*.proto'))
MODULES := $(sort $(shell find sql_stdlib -name '*.sql'))
PROTO_SOURCES := $(PROTOS:%.proto=$(GENERATED)/%.pb-c.c)
GENERATED_FIRST := $(PROTO_SOURCES)
# A folder's build.mk adds what it generates or links with to the variables above.
.DEFAULT_GOAL := all
include $(wildcard */build.mk */*/build.mk)
COMPILED := $(patsubst %.c,$(BUILD)/%.o,$(SOURCES) $(PROTO_SOURCES) $(GENERATED)/modules.c)
OBJECTS := $(COMPILED) $(BUILD)/registries.o

# Before the first build, unless the goal installs what it needs.
ifeq ($(wildcard $(GENERATED))$(filter clean demo dist test% uninstall,$(MAKECMDGOALS)),)
MISSING := $(shell CC='$(CC)' PYTHON='$(PYTHON)' sh tools/missing.sh $(NEEDED_HEADERS))
$(if $(MISSING),$(error Cannot find $(MISSING). On Debian, `sh tools/setup.sh demo` installs what is missing))
endif

.PHONY: all docs samples demo install uninstall bench clean
.DELETE_ON_ERROR:
.SECONDARY: $(PROTO_SOURCES)

ifeq ($(VARIANT),release)
all: perfetto_ext.so
else
all: $(EXTENSION)
endif

perfetto_ext.so: build/release/perfetto_ext.so
	install -m 755 $< $@

# Inlining across files makes GCC warn of paths on which a text would be SIZE_MAX bytes long.
ifndef TARGET
$(EXTENSION): $(OBJECTS) ext/exports.map
	@echo "LINK $@"
	@$(CC) $(ALL_CFLAGS) -shared -Wl,--version-script=ext/exports.map,--as-needed \
		-Wno-stringop-overflow $(LDFLAGS) -o $@ $(OBJECTS) $(LIBRARIES)
endif

$(BUILD)/%.o: %.c | $(GENERATED_FIRST)
	@echo "CC $<"
	@mkdir -p $(@D)
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/registries.o: tools/list_registries.sh $(COMPILED)
	@NM=$(NM) sh $< "$(HEADERS)" "$(COMPILED)" > $(@:.o=.c)
	@$(CC) $(ALL_CFLAGS) -c -o $@ $(@:.o=.c)

$(GENERATED)/%.pb-c.c: %.proto
	@mkdir -p $(GENERATED)
	protoc-c --c_out=$(GENERATED) $<

# The folders are prerequisites too, so that removing a module is noticed.
$(GENERATED)/modules.c: tools/embed_modules.sh tools/embed_modules.awk $(MODULES) $(shell find sql_stdlib -type d)
	@mkdir -p $(@D)
	@sh $< $(MODULES) > $@

docs: $(EXTENSION)
	@rm -rf docs/library && mkdir docs/library
	@$(SQLITE3) -batch -bail -init /dev/null :memory: '.load $<' '.read tools/reference.sql' \
		'SELECT count(writefile(path, text)) FROM page'

samples:
	@cd tests && $(PYTHON) -m traces.samples ../build/samples

demo:
	@sh tools/setup.sh demo
	@$(MAKE) $(JOBS) -s perfetto_ext.so
	@$(MAKE) -s samples
	@$(SQLITE3) -batch -bail -init /dev/null :memory: < tools/demo.sql

install: perfetto_ext.so
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/lib/$<
	@[ $(PREFIX) = /usr ] || echo "Put $(PREFIX)/lib in LD_LIBRARY_PATH for a bare .load perfetto_ext."

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/lib/perfetto_ext.so

bench: perfetto_ext.so
	@sh tools/shared.sh $(SHARED)/bench/run $(BENCH); short=$$?; \
		$(PYTHON) tools/bench_snapshots.py --shared $(SHARED) $(BENCH) && exit $$short

clean:
	rm -rf build dist perfetto_ext.so

include tools/static.mk release/dist.mk tools/test.mk tools/stress.mk tools/lint.mk tools/ci.mk
-include $(OBJECTS:.o=.d)
