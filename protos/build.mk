# Every .proto file here gives constants (x.pb.h) and rows of the descriptor tables. Those in a
# folder named unpacked/ also give protoc-c's code (x.pb-c.h), which costs relocations at start-up.

SCHEMAS := $(sort $(shell find protos -name '*.proto'))
SCHEMA_SET := $(GENERATED)/protos/schemas.pb
SCHEMA_OUTPUTS := $(SCHEMAS:%.proto=$(GENERATED)/%.pb.h) $(GENERATED)/protos/descriptors.c
UNPACKED := $(patsubst %.proto,$(GENERATED)/%.pb-c.c,$(wildcard protos/*/unpacked/*.proto))

PROTO_SOURCES += $(UNPACKED) $(GENERATED)/protos/descriptors.c
GENERATED_FIRST += $(UNPACKED) $(SCHEMA_OUTPUTS)

$(SCHEMA_SET): protos/generate.py $(SCHEMAS)
	@mkdir -p $(@D)
	@protoc-c --descriptor_set_out=$@ $(SCHEMAS)
	@$(PYTHON) $< $@ $(GENERATED)

$(SCHEMA_OUTPUTS): $(SCHEMA_SET) ;
