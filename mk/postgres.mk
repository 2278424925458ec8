# SPDX-License-Identifier: MIT
# An empty PostgreSQL cluster for the guest's tests, made on the host, where initdb is quick.

guest-helpers bench-helpers: $(BUILD)/tests/guest/pgdata.tar

$(BUILD)/tests/guest/pgdata.tar: tests/lib/make-pgdata
	$(call step,INITDB)
	$(Q)$< $@
