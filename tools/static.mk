# The static library. Every name in it but the entry points gets a prefix, so that none can clash with
# a name of the program's, or of another copy of a library that it holds.

STATIC := $(BUILD)/libperfetto_ext.a
STATIC_OBJECTS = $(OBJECTS) $(BUILD)/bindings/c/perfetto_ext.o $(LIBRARY_OBJECTS)

.PHONY: static
static:
	@$(MAKE) VARIANT=static build/static/libperfetto_ext.a

.SECONDEXPANSION:
$(STATIC): $$(STATIC_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^
	@$(NM) -g --defined-only $@ | sed -n 's/^[0-9a-f]* . //p' | sort -u \
		| grep -vx '_\?\(perfetto_ext_init\|sqlite3_perfettoext_init\)' \
		| sed 's/.*/& perfetto_ext.&/' > $@.names
	@$(OBJCOPY) --redefine-syms=$@.names $@

$(BUILD)/bindings/c/perfetto_ext.o: $(GENERATED)/linked_sqlite.h

# A member of SQLite's table of routines for each function that the extension calls.
$(GENERATED)/linked_sqlite.h: tools/list_routines.sh $(sort $(shell find ext functions -name "*.[ch]"))
	@mkdir -p $(@D)
	@echo '#include <sqlite3ext.h>' | cc -dM -E - | sh $^ > $@
