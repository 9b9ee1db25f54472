# make lint   formatting, clang-tidy, flake8 and mypy

LINTED := $(sort $(shell find base ext functions parsers store tests -name '*.[ch]'))
TIDIED := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(LINTED)))

.PHONY: lint
lint: $(TIDIED)
	clang-format --dry-run --Werror $(LINTED)
	flake8
	mypy bindings/python examples protos

build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(LINTED)) | $(GENERATED_FIRST)
	@clang-tidy --quiet $< -- $(LANGUAGE) 2>/dev/null
	@mkdir -p $(@D) && touch $@
