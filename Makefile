# SPDX-License-Identifier: MIT
# ETAP's entry points. The rules are in mk/, and find their sources by wildcard.

VERSION := $(shell sed -n 's/.*ETAP_RELEASE "\(.*\)"/\1/p' uapi/etap/version.h)
BUILD ?= build

.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

.PHONY: all clean help
all: user

# The first two define what the others build on.
FIRST := mk/config.mk mk/user.mk
include $(FIRST) $(filter-out $(FIRST),$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD) etap.ko

help:
	@echo 'make                   the libraries, the tools and, if the kernel has headers, the module'
	@echo 'make user              the libraries and the tools'
	@echo 'make modules           etap.ko [KDIR=kernel build folder]'
	@echo 'make install           the user side [PREFIX=/usr/local] [DESTDIR=]'
	@echo 'make modules_install   the module [KDIR=] [DESTDIR=]'
	@echo 'make deb               Debian packages, in $(BUILD)/deb'
	@echo 'make demo              a tour, in a QEMU guest'
	@echo 'make shell             a shell in a guest with ETAP loaded [K=6.12]'
	@echo 'make run CMD=...       one command there'
	@echo 'make test              lint and the tests; docs/testing.md has the parts'
	@echo 'make bench             costs beside other tracers [B=name]'
	@echo 'make lint, format      check or format the source [FILES=...]'

-include $(call find,$(BUILD)/obj $(BUILD)/tests,*.d)
