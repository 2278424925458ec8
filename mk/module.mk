# SPDX-License-Identifier: MIT
# The kernel module, for the running kernel or the one in KDIR.

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_FOLDER = $(BUILD)/module/$(firstword $(shell readlink -m '$(KDIR)' | cksum))
# Not `make kernelrelease`: Debian's 6.1 headers answer that with the upstream version.
RELEASE = $(shell cut -d'"' -f2 '$(KDIR)/include/generated/utsrelease.h')

# Whoever names a KDIR wants the module, and is told if it cannot be built.
ifneq ($(wildcard $(KDIR)/Makefile)$(filter-out file,$(origin KDIR)),)
all: modules
else
all:
	@echo 'etap: built without the module, as $(KDIR) has no kernel headers.'
	@echo 'etap: the tools trace with BPF instead. Try: sudo $(BUILD)/bin/etap why -- COMMAND'
endif

.PHONY: modules modules_install
modules:
	+$(Q)mk/kbuild '$(KDIR)' $(MODULE_FOLDER)
	$(Q)cp $(MODULE_FOLDER)/etap.ko etap.ko

modules_install: modules
	$(Q)$(MAKE) -C '$(KDIR)' M='$(abspath $(MODULE_FOLDER))' \
		$(if $(DESTDIR),INSTALL_MOD_PATH='$(abspath $(DESTDIR))') modules_install
	$(Q)install -Dm644 -t "$(DESTDIR)/lib/modules/$(RELEASE)/etap" \
		$(MODULE_FOLDER)/Module.symvers
	$(Q)$(if $(DESTDIR),:,depmod -a "$(RELEASE)")
