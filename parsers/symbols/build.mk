# libdw is opened when it is first needed, so only its headers are needed here. `make LIBDW=no`
# builds without them: binaries then give no names, and stack dumps are not unwound.
NEEDS_LIBDW := $(addprefix parsers/symbols/,libdw.c binary.c binary_names.c source_lines.c unwind.c)
SOURCES := $(filter-out $(if $(filter no,$(LIBDW)),$(NEEDS_LIBDW),parsers/symbols/no_libdw.c),$(SOURCES))
SOURCES := $(filter-out $(if $(filter linux,$(SYSTEM)),parsers/symbols/no_kernel.c),$(SOURCES))
