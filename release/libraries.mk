# The libraries that a release links in, compiled for its target. Their own build systems would take
# minutes to probe each target, so the files and the settings are listed here and in config/.

in = $(addprefix $(UPSTREAM)/$1/,$(addsuffix .c,$2))
all_in = $(wildcard $(addprefix $(UPSTREAM)/$1/,$(addsuffix /*.c,$2)))

FILES_bzip2 := $(call in,bzip2,blocksort bzlib compress crctable decompress huffman randtable)
OPTIONS_bzip2 := -DBZ_NO_STDIO

FILES_libarchive := $(call in,libarchive/libarchive,$(addprefix archive_,acl check_magic cryptor \
	entry entry_sparse entry_xattr hmac ppmd8 rb read read_add_passphrase string string_sprintf \
	util virtual read_support_filter_bzip2 read_support_filter_xz \
	read_support_format_raw read_support_format_tar read_support_format_zip \
	$(if $(filter windows,$(SYSTEM)),windows)))
OPTIONS_libarchive := -I. -DPLATFORM_CONFIG_H='"release/config/libarchive.h"' -D_GNU_SOURCE

# Only these two files of it may be linked without conditions; config/ stands in for its safe-ctype.
FILES_libiberty := $(call in,libiberty/libiberty,cp-demangle rust-demangle)
OPTIONS_libiberty := -Irelease/config -I$(UPSTREAM)/libiberty/include -DHAVE_STDLIB_H \
	-DHAVE_STRING_H -DHAVE_LIMITS_H -DHAVE_DECL_BASENAME=1

FILES_libzstd := $(call all_in,libzstd/lib,common compress decompress)
OPTIONS_libzstd := -DZSTD_DISABLE_ASM -DZSTD_TRACE=0 $(if $(filter -O0,$(OPTIMIZE)),-DZSTD_NO_INLINE) \
	$(foreach name,ZSTDLIB ZSTDERRORLIB,-D$(name)_VISIBLE=)

FILES_pcre2 := $(call in,pcre2/src,$(addprefix pcre2_,auto_possess chartables compile context error \
	extuni find_bracket match match_data newline ord2utf pattern_info script_run string_utils \
	study substitute substring tables ucd valid_utf xclass))
OPTIONS_pcre2 := -DHAVE_CONFIG_H -DHAVE_MEMMOVE -DPCRE2_CODE_UNIT_WIDTH=8 -DSUPPORT_UNICODE

FILES_protobuf-c := $(call in,protobuf-c/protobuf-c,protobuf-c)

FILES_xz-utils := $(call in,xz-utils/src/liblzma,$(addprefix check/,check crc32_fast crc32_table \
	crc64_fast crc64_table sha256) $(addprefix common/,alone_decoder block_decoder \
	block_header_decoder block_util common filter_common filter_decoder filter_flags_decoder \
	index_hash stream_decoder stream_flags_common stream_flags_decoder vli_decoder vli_size) \
	delta/delta_common delta/delta_decoder lz/lz_decoder lzma/lzma_decoder lzma/lzma2_decoder \
	simple/simple_coder simple/simple_decoder simple/x86)
OPTIONS_xz-utils := $(addprefix -I$(UPSTREAM)/xz-utils/src/,common \
	$(addprefix liblzma/,check common delta lz lzma rangecoder simple)) \
	$(addprefix -DHAVE_,STDBOOL_H STDINT_H INTTYPES_H STRING_H LIMITS_H DECODERS \
	$(addprefix DECODER_,LZMA1 LZMA2 DELTA X86) $(addprefix CHECK_,CRC32 CRC64 SHA256))

FILES_zlib := $(call in,zlib,adler32 crc32 deflate inffast inflate inftrees trees zutil)
# It takes macOS for Mac OS 9, which lacked that function.
OPTIONS_zlib := $(if $(filter macos,$(SYSTEM)),-Dfdopen=fdopen)

# For perfetto-sql alone: the extension uses its host's.
OPTIONS_sqlite3 := -DSQLITE_ENABLE_MATH_FUNCTIONS -DSQLITE_MAX_VARIABLE_NUMBER=250000 \
	$(if $(filter windows,$(SYSTEM)),,-DHAVE_USLEEP -DHAVE_LOCALTIME_R)

upstream_objects = $(patsubst $(UPSTREAM)/%.c,$(BUILD)/upstream/%.o,$1)
LIBRARY_OBJECTS := $(call upstream_objects,$(foreach name,bzip2 libarchive libiberty libzstd pcre2 \
	protobuf-c xz-utils zlib,$(FILES_$(name)))) $(BUILD)/release/config/bzip2.o
SQLITE_OBJECT := $(BUILD)/upstream/sqlite3/whole/sqlite3.o

$(BUILD)/upstream/%.o: $(UPSTREAM)/%.c release/libraries.mk $(wildcard release/config/*.h)
	@mkdir -p $(@D)
	@$(CC) $(PORTABLE) $(CODE) -w -DNDEBUG $(OPTIONS_$(firstword $(subst /, ,$*))) -c -o $@ $<
