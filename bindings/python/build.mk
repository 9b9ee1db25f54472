# What the Python package needs to make protobuf messages of metrics.

$(GENERATED)/metrics.pb: $(wildcard sql_stdlib/metrics/*.proto)
	@mkdir -p $(@D)
	@protoc-c --include_imports --descriptor_set_out=$@ sql_stdlib/metrics/trace_metrics.proto

all test-sql: $(GENERATED)/metrics.pb
