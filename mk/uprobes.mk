# SPDX-License-Identifier: MIT
# Zydis decodes x86 instructions for --uprobe. Those of arm64 have one length, and need no library.

TOOL_LIBS += $(if $(filter x86,$(BPF_ARCH)),-lZydis)

# The tests' programs that need a compiler of their own.
PROBED := tests/guest/probes/programs
REWRITTEN := $(addprefix $(BUILD)/tests/guest/rewritten-,clang gcc)

guest-helpers: $(if $(CROSS_COMPILE),,$(REWRITTEN) $(BUILD)/tests/guest/goroutines)

$(REWRITTEN): $(BUILD)/tests/guest/rewritten-%: $(PROBED)/rewritten.c $(PROBED)/rewritten_other.c
	$(call step,CC)
	$(Q)$* -O3 -g -o $@ $^

$(BUILD)/tests/guest/goroutines: $(PROBED)/goroutines.go
	$(call step,GO)
	$(Q)GOCACHE=$(abspath $(BUILD))/go-cache $(lastword $(wildcard /usr/lib/go-*/bin/go)) build -o $@ $<
