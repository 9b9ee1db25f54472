# perfetto-sql is a host like any other: it links SQLite, and finds the extension beside itself or
# in ../lib.

COMMAND_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(call of_system,$(sort $(wildcard cli/*.c base/*.c))))

ifeq ($(VARIANT),release)
all: perfetto-sql
else
all: $(COMMAND)
endif

perfetto-sql: build/release/perfetto-sql perfetto_ext.so
	install -m 755 $< $@

ifndef TARGET
$(COMMAND): $(COMMAND_OBJECTS) | $(BUILD)/perfetto_ext.so
	@echo "LINK $@"
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed,-rpath,'$$ORIGIN:$$ORIGIN/../lib' \
		-L$(BUILD) -l:perfetto_ext.so -lsqlite3 -lm
endif

test-sql: $(COMMAND)

.PHONY: install-command uninstall-command clean-command
install: install-command
uninstall: uninstall-command
clean: clean-command

install-command: perfetto-sql
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/bin/$<

uninstall-command:
	rm -f $(DESTDIR)$(PREFIX)/bin/perfetto-sql

clean-command:
	rm -f perfetto-sql

-include $(COMMAND_OBJECTS:.o=.d)
