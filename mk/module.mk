# SPDX-License-Identifier: MIT
# The kernel module, for the running kernel or the one in KDIR.

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_FOLDER = $(BUILD)/module/$(firstword $(shell readlink -m '$(KDIR)' | cksum))

.PHONY: modules modules_install
modules:
	+$(Q)mk/kbuild '$(KDIR)' $(MODULE_FOLDER)
	$(Q)cp $(MODULE_FOLDER)/etap.ko etap.ko

modules_install: modules
	$(Q)$(MAKE) -C '$(KDIR)' M='$(abspath $(MODULE_FOLDER))' \
		$(if $(DESTDIR),INSTALL_MOD_PATH='$(abspath $(DESTDIR))') modules_install
	$(Q)install -Dm644 -t "$(DESTDIR)/lib/modules/$$($(MAKE) -s -C '$(KDIR)' kernelrelease)/etap" \
		$(MODULE_FOLDER)/Module.symvers
	$(Q)$(if $(DESTDIR),:,depmod -a "$$($(MAKE) -s -C '$(KDIR)' kernelrelease)")
