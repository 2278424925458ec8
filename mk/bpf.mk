# SPDX-License-Identifier: MIT
# The BPF object behind --uprobe and --usdt, which clang builds and the tools embed.

CLANG ?= clang
BPF_ARCH = $(if $(filter aarch64%,$(shell $(CC) -dumpmachine)),arm64,x86)
# The kernel's headers for the machine that $(CC) builds for.
BPF_INCLUDES = $(shell $(CC) -E -Wp,-v -xc /dev/null 2>&1 | sed -n 's,^ \(/.*\),-idirafter \1,p')
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -Wall -D__TARGET_ARCH_$(BPF_ARCH) $(BPF_INCLUDES)
PROBES_OBJECT := $(BUILD)/gen/uprobes.bpf.o

$(PROBES_OBJECT): bpf/uprobes.bpf.c bpf/uprobes.h
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(WERROR) -fdebug-prefix-map='$(CURDIR)'=. -c $< -o $@

GENERATED += $(BUILD)/gen/probes_object.h

# The checksum makes a compiler cache notice a new object.
$(BUILD)/gen/probes_object.h: $(PROBES_OBJECT)
	$(Q)echo "#define PROBES_OBJECT \"$<\"" >$@
	$(Q)echo "static const unsigned long probes_checksum __attribute__((unused)) = $$(cksum <$< | cut -d' ' -f1)UL;" >>$@
