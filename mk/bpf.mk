# SPDX-License-Identifier: MIT
# The BPF objects that clang builds and the tools embed: that of --uprobe and --usdt, and the hooks.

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

# All files of bpf/hooks make one object, so that the kernel's BTF is parsed once for them.
HOOK_SOURCES := $(sort $(wildcard bpf/hooks/*.c))
HOOKS_OBJECT := $(BUILD)/gen/hooks.bpf.o

$(HOOKS_OBJECT): $(call listed,hooks,$(HOOK_SOURCES)) $(wildcard bpf/hooks/*.h uapi/etap/*.h)
	$(call step,BPF)
	$(Q)printf '#include "%s"\n' $(HOOK_SOURCES) | $(CLANG) $(BPF_CFLAGS) $(WERROR) -Iuapi -iquote . \
		-fdebug-prefix-map='$(CURDIR)'=. -xc -c - -o $@

GENERATED += $(BUILD)/gen/hooks_object.h

$(BUILD)/gen/hooks_object.h: $(HOOKS_OBJECT)
	$(Q)echo "#define HOOKS_OBJECT \"$<\"" >$@
	$(Q)echo "static const unsigned long hooks_checksum __attribute__((unused)) = $$(cksum <$< | cut -d' ' -f1)UL;" >>$@

# The files of bpf/frequent make one more: the hooks that stand in for the module's.
FREQUENT_SOURCES := $(sort $(wildcard bpf/frequent/*.c))
FREQUENT_OBJECT := $(BUILD)/gen/frequent.bpf.o

$(FREQUENT_OBJECT): $(call listed,frequent,$(FREQUENT_SOURCES)) \
		$(wildcard bpf/frequent/*.h bpf/hooks/*.h uapi/etap/*.h)
	$(call step,BPF)
	$(Q)printf '#include "%s"\n' $(FREQUENT_SOURCES) | $(CLANG) $(BPF_CFLAGS) $(WERROR) -Iuapi -iquote . \
		-fdebug-prefix-map='$(CURDIR)'=. -xc -c - -o $@

GENERATED += $(BUILD)/gen/frequent_object.h

$(BUILD)/gen/frequent_object.h: $(FREQUENT_OBJECT)
	$(Q)echo "#define FREQUENT_OBJECT \"$<\"" >$@
	$(Q)echo "static const unsigned long frequent_checksum __attribute__((unused)) = $$(cksum <$< | cut -d' ' -f1)UL;" >>$@

GENERATED += $(BUILD)/gen/syscall_names.h

# As Kbuild makes them for the module, but of the C library's headers. Only x86 has a 32-bit list.
MACROS_OF = $(CC) -E -dM -xc /dev/null -include
$(BUILD)/gen/syscall_names.h:
	$(call step,GEN)
	$(Q){ $(MACROS_OF) asm/unistd.h | grep -Ev '__NR_(syscall|arch_specific)' | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) .*/NATIVE(\1, __NR_\1)/p' | sort; \
	$(MACROS_OF) asm/unistd_32.h 2>/dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/COMPAT(\1, \2)/p' | sort -k 2n; } >$@
