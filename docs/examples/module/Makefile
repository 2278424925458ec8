# SPDX-License-Identifier: MIT
# Builds the example against an installed ETAP: its headers, and its module's symbol versions.

ifneq ($(KERNELRELEASE),)
obj-m := counthooks.o
# Searched last, so that the kernel's own headers win over those of the C library.
ccflags-y := -idirafter $(ETAP_INCLUDE)
else
KDIR ?= /lib/modules/$(shell uname -r)/build
ETAP_INCLUDE ?= $(shell pkg-config --variable=includedir etap)
ETAP_SYMVERS ?= $(dir $(KDIR))etap/Module.symvers

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) ETAP_INCLUDE=$(ETAP_INCLUDE) \
		KBUILD_EXTRA_SYMBOLS=$(ETAP_SYMVERS) $@
endif
