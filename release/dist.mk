# make dist        cross-build every target, and put its archive, wheel and npm package in dist/
# make test-dist   run the tests and the conformance cases on each target that can run here
#
# TARGETS narrows both: make dist TARGETS=windows-x86_64. QUICK=yes runs only the tests of what
# differs between systems, and OPTIMIZE=-O0 builds faster.

.PHONY: dist release-tools test-dist test-packages
dist: release-tools
	@$(MAKE) $(JOBS) -s $(TARGETS:%=dist-%)
	@$(PYTHON) release/pack.py $(TARGETS)

release-tools:
	@sh tools/setup.sh dist
	@$(MAKE) $(JOBS) -s $(ZIG) $(UPSTREAM)/include $(GENERATED_FIRST) $(GENERATED)/modules.c \
		$(GENERATED)/metrics.pb $(GENERATED)/linked_sqlite.h

$(ZIG):
	micromamba create -y -q -p $(CURDIR)/$(RELEASE_TOOLS)/zig -c conda-forge zig=0.15

$(UPSTREAM)/include: release/sources.sh
	sh release/sources.sh $(UPSTREAM)

dist-%:
	@$(MAKE) VARIANT=$* all build/$*/libperfetto_ext.a

test-dist: dist samples
	@$(MAKE) $(JOBS) -s -O $(TARGETS:%=prepare-%)
	@$(MAKE) $(JOBS) -s -O -k test-packages $(patsubst %,test-on-%,$(filter-out macos-%,$(TARGETS)))

prepare-%:
	@$(MAKE) VARIANT=$* test-programs

test-on-%:
	@$(MAKE) VARIANT=$* test-target

test-packages:
	TARGETS='$(TARGETS)' $(PYTHON) -m pytest -q -rs tests/release $(TESTS)

ifdef TARGET
include release/libraries.mk

# Nothing that was built with another OPTIMIZE stays.
STAMP := $(BUILD)/built-with$(OPTIMIZE)
$(COMPILED) $(COMMAND_OBJECTS) $(LIBRARY_OBJECTS) $(SQLITE_OBJECT): $(STAMP)
$(STAMP):
	@mkdir -p $(@D) && rm -f $(BUILD)/built-with* && touch $@

LINK_linux := -Wl,--gc-sections,--as-needed
LINK_macos := -Wl,-dead_strip release/config/libiconv.tbd
LINK_windows := -Wl,--gc-sections
SHARE_linux := -Wl,--version-script=ext/exports.map
SHARE_windows := release/config/exports.def
SHARE_macos := -Wl,-install_name,@rpath/perfetto_ext.dylib
LINK = $(ZIG_CC) $(OPTIMIZE) -s -fno-sanitize=undefined -o $@ $^ $(LINK_$(SYSTEM)) -rtlib=none $(RUNTIME)

# zig's runtime has a memcmp, a memcpy and a log of its own, several times as slow as the system's,
# which they would replace. So only its names that start with two underscores are kept.
RUNTIME := $(BUILD)/libruntime.a
$(RUNTIME):
	@mkdir -p $(@D)
	@$(ZIG) build-lib $(RELEASE_TOOLS)/zig/lib/zig/compiler_rt.zig -target $(TRIPLE) -O ReleaseSmall \
		-fPIC -fno-compiler-rt -ffunction-sections --cache-dir $(BUILD)/zig-cache -femit-bin=$@
	@$(NM) -gj --defined-only $@ | grep '^_\?[a-zA-Z][a-zA-Z0-9_]*$$' | sort -u \
		| sed 's/.*/& unused.&/' > $@.names
	@$(OBJCOPY) --redefine-syms=$@.names $@

$(EXTENSION): $(OBJECTS) $(LIBRARY_OBJECTS) | $(RUNTIME)
	@$(LINK) -shared $(SHARE_$(SYSTEM))

$(COMMAND): $(COMMAND_OBJECTS) $(SQLITE_OBJECT) $(STATIC) | $(RUNTIME)
	@$(LINK)

include release/test.mk
endif
