# The targets of a release. Each is a VARIANT, which zig compiles from any Debian machine.

TARGETS := linux-x86_64 linux-aarch64 musl-x86_64 musl-aarch64 macos-x86_64 macos-aarch64 \
	windows-x86_64
RELEASE_TOOLS := build/release-tools
ZIG := $(RELEASE_TOOLS)/zig/bin/zig
UPSTREAM := $(RELEASE_TOOLS)/sources
OPTIMIZE ?= -O2

ifneq ($(filter linux-% musl-% macos-% windows-%,$(VARIANT)),)
TARGET := $(VARIANT)
FAMILY := $(firstword $(subst -, ,$(TARGET)))
SYSTEM := $(FAMILY:musl=linux)

ABI_linux := linux-gnu.2.28
ABI_musl := linux-musl
ABI_macos := macos.11.0
ABI_windows := windows-gnu
TRIPLE := $(lastword $(subst -, ,$(TARGET)))-$(ABI_$(FAMILY))
override CC := $(ZIG) cc -target $(TRIPLE) $(if $(filter musl,$(FAMILY)),-dynamic)
AR := llvm-ar
NM := llvm-nm
OBJCOPY := llvm-objcopy

# zig would otherwise add debug information, and at -O0 a sanitizer.
CODE := $(OPTIMIZE) -g0 -fno-sanitize=undefined -ffunction-sections -fdata-sections \
	-DLIBARCHIVE_STATIC -DLZMA_API_STATIC -DPCRE2_STATIC -isystem $(UPSTREAM)/include
FLAGS_$(TARGET) := $(CODE) -Wno-unused-command-line-argument
LIBDW := $(if $(filter linux,$(SYSTEM)),yes,no)
EXTENSION := $(BUILD)/perfetto_ext.$(or $(if $(filter macos,$(SYSTEM)),dylib),$(if $(filter windows,$(SYSTEM)),dll),so)
PROGRAM_SUFFIX := $(if $(filter windows,$(SYSTEM)),.exe)
COMMAND := $(COMMAND)$(PROGRAM_SUFFIX)
endif
