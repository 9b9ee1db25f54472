# make lint   formatting, the direction of includes, clang-tidy, flake8 and mypy

LINTED := $(sort $(shell find $(wildcard base cli ext functions parsers store tests) -name '*.[ch]'))
TIDIED := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(LINTED)))
# How many steps the analyzer follows from each function. Its own 225000 takes ten times as long.
ANALYZER_STEPS ?= 10000
ANALYZER := $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS))

.PHONY: lint lint-text
lint: lint-text $(TIDIED)

lint-text:
	clang-format --dry-run --Werror $(LINTED)
	$(PYTHON) tools/check_includes.py $(filter-out tests/%,$(LINTED))
	flake8
	mypy bindings/python examples protos tools

build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(LINTED)) | $(GENERATED_FIRST)
	@clang-tidy --quiet $(ANALYZER) $< -- $(LANGUAGE) 2>/dev/null
	@mkdir -p $(@D) && touch $@
