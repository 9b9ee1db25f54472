# The cache tells parsers apart by a hash of their sources, so that no one has to count versions.

PARSER_FILES := $(sort $(shell find base parsers protos store -type f \
	-regex '.*\.\(c\|h\|proto\|py\)'))
GENERATED_FIRST += $(GENERATED)/parser_version.h

$(GENERATED)/parser_version.h: $(PARSER_FILES)
	@mkdir -p $(@D)
	@echo "#define PARSER_VERSION \"$$(cat $^ | sha256sum | cut -c -64)\"" > $@
