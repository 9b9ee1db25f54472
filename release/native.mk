# Tests the packages in dist/ on a machine of the target's own kind, with its sqlite3 and Python. It
# builds nothing, so it stands apart from the Makefile:
#
#     make -f release/native.mk TARGET=macos-aarch64

QUICK_TESTS := $(addprefix tests/sql/,host/test_paths.py host/test_utf8.py events/test_json_files.py \
	formats/test_archives.py)

ifeq ($(firstword $(MAKEFILE_LIST)),release/native.mk)
PYTHON ?= python
INSTALLED := build/installed
LIB := $(INSTALLED)/perfetto_ext/lib

.PHONY: test-native install-wheel
test-native: export PERFETTO_EXT_TARGET = $(TARGET)
test-native: export PERFETTO_EXT = $(LIB)/perfetto_ext
test-native: export PERFETTO_SQL = $(LIB)/perfetto-sql
test-native: export PYTHONUTF8 = 1
test-native: install-wheel
	$(PYTHON) -m pytest -q -rs $(QUICK_TESTS)

install-wheel:
	$(PYTHON) -m pip install -q --no-index --find-links dist --upgrade --target $(INSTALLED) perfetto-ext
endif
