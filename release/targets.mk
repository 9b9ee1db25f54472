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
CPU := $(lastword $(subst -, ,$(TARGET)))
TRIPLE := $(CPU)-$(ABI_$(FAMILY))
ZIG_CC := $(ZIG) cc -target $(TRIPLE) $(if $(filter musl,$(FAMILY)),-dynamic)

# `zig cc` links. To compile it would take twice as long as the clang that it calls.
CLANG_linux := linux-gnu -D__GLIBC_MINOR__=28
CLANG_musl := linux-musl
CLANG_macos := apple-macos11.0
CLANG_windows := windows-gnu -D_WIN32_WINNT=0x0a00 -D__MSVCRT_VERSION__=0xE00
LIBC_FOLDERS := $(RELEASE_TOOLS)/zig/lib/zig/include $(shell $(ZIG) libc -includes -target $(TRIPLE))
override CC := $(ZIG) clang -target $(CPU)-$(CLANG_$(FAMILY)) -nostdinc \
	$(addprefix -isystem ,$(LIBC_FOLDERS))
AR := llvm-ar
NM := llvm-nm
OBJCOPY := llvm-objcopy

CODE := $(OPTIMIZE) -fno-stack-protector -ffunction-sections -fdata-sections \
	-DLIBARCHIVE_STATIC -DLZMA_API_STATIC -DPCRE2_STATIC -isystem $(UPSTREAM)/include
FLAGS_$(TARGET) := $(CODE) -Wno-unused-command-line-argument
LIBDW := $(if $(filter linux,$(SYSTEM)),yes,no)
EXTENSION := $(BUILD)/perfetto_ext.$(or $(if $(filter macos,$(SYSTEM)),dylib),$(if $(filter windows,$(SYSTEM)),dll),so)
PROGRAM_SUFFIX := $(if $(filter windows,$(SYSTEM)),.exe)
COMMAND := $(COMMAND)$(PROGRAM_SUFFIX)
endif
