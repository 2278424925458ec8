# SPDX-License-Identifier: MIT
# A tour of ETAP in a guest, from a fresh clone.

$(BUILD)/demo/shop: demo/shop.c $(BUILD)/lib/libetap.a
	$(call step,CC)
	$(Q)$(CC) $(ETAP_CFLAGS) $(CFLAGS) -o $@ $^ -lsqlite3

.PHONY: demo demo-files
demo-files: user $(BUILD)/demo/shop $(BUILD)/tests/guest/pgdata.tar
guest-helpers: $(BUILD)/demo/shop

# The build starts anew once the packages are there, as it looks for them when it starts.
demo:
	@mk/setup build guest demo
	+@$(MAKE) -s -j$$(nproc) demo-files
	@tests/vm/guest --kernel $(GUEST_KERNEL) $(VM) -- 'demo/tour $(BUILD)'
