# SPDX-License-Identifier: MIT
# The demo, and the PostgreSQL cluster that tests and benchmarks start from.

$(BUILD)/tests/cluster.tar: tests/lib/cluster
	$(call step,GEN)
	$(Q)$< $@

ifneq ($(wildcard /usr/lib/postgresql/*/bin/initdb),)
guest-helpers bench-helpers: $(BUILD)/tests/cluster.tar
endif
