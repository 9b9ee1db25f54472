# make ci   what .ci/run checks after `make test`. The stages run side by side, the longest first.

CI_STAGES := ci-packages ci-sanitized ci-fuzz ci-newest test-producers test-snapshots test-threads \
	ci-sweeps demo lint
NEWEST_SQLITE := $(CURDIR)/build/newest-sqlite

.PHONY: ci ci-packages ci-sanitized ci-newest ci-fuzz ci-sweeps
ci: samples release-tools
	@$(MAKE) $(JOBS) -s VARIANT=asan all build/asan/sweeps
	@$(MAKE) $(JOBS) -s -O $(CI_STAGES)

# One after the other, since both have setuptools write in the checkout.
ci-packages:
	@$(MAKE) test-dist QUICK=yes OPTIMIZE=-O0
	@$(MAKE) test-recipes

ci-sanitized:
	@$(MAKE) VARIANT=asan test-sql test-conformance

ci-newest:
	[ -x $(NEWEST_SQLITE)/bin/sqlite3 ] || micromamba create -y -q -p $(NEWEST_SQLITE) -c conda-forge sqlite
	@$(MAKE) test-sql test-conformance SQLITE3=$(NEWEST_SQLITE)/bin/sqlite3

ci-fuzz:
	@$(MAKE) fuzz FUZZ_SECONDS=5

ci-sweeps:
	@$(MAKE) sweeps SWEEP_POINTS=30
