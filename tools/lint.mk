# make lint   formatting, the direction of includes, clang-tidy, flake8 and mypy

PRODUCT := base cli ext functions parsers store
LINTED := $(sort $(shell find $(PRODUCT) bindings/c examples release tests -name '*.[ch]'))
TIDIED := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(LINTED)))
# How many steps the analyzer follows from each function. Its own 225000 takes ten times as long.
ANALYZER_STEPS ?= 10000
ANALYZER := $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS))

.PHONY: lint lint-text
lint: lint-text $(TIDIED)

lint-text:
	clang-format --dry-run --Werror $(LINTED)
	$(PYTHON) tools/check_includes.py $(filter $(PRODUCT:=/%),$(LINTED))
	flake8
	mypy bindings/python examples protos release tools setup.py

# Another system's files are read with zig's copy of its headers.
LIBC_HEADERS := $(RELEASE_TOOLS)/zig/lib/zig/libc/include
FOREIGN_TIDIED := $(filter %_windows.ok %_macos.ok,$(TIDIED))
$(FOREIGN_TIDIED): | $(ZIG) $(UPSTREAM)/include
build/tidy/%_windows.ok: TIDY_FLAGS = --target=x86_64-w64-mingw32 -nostdlibinc -D_WIN32_WINNT=0x0a00 \
	-D__MSVCRT_VERSION__=0xE00 -isystem $(LIBC_HEADERS)/any-windows-any -isystem $(UPSTREAM)/include
build/tidy/%_macos.ok: TIDY_FLAGS = --target=arm64-apple-macos11 -nostdlibinc \
	-isystem $(LIBC_HEADERS)/any-macos-any
build/tidy/examples/%.ok: TIDY_FLAGS = -Ibindings/c
build/tidy/bindings/c/perfetto_ext.ok: $(GENERATED)/linked_sqlite.h

build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(LINTED)) | $(GENERATED_FIRST)
	@clang-tidy --quiet $(ANALYZER) $< -- $(LANGUAGE) $(TIDY_FLAGS) 2>/dev/null
	@mkdir -p $(@D) && touch $@
