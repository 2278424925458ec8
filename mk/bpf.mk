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

# $(call joined_object,FOLDER,MACRO): all files of bpf/FOLDER make one object, so that the kernel's
# BTF is parsed once for them.
define joined_object
$(BUILD)/gen/$1.bpf.o: $(call listed,$1,$(sort $(wildcard bpf/$1/*.c))) \
		$(wildcard bpf/$1/*.h bpf/hooks/*.h uapi/etap/*.h)
	$$(call step,BPF)
	$$(Q)printf '#include "%s"\n' $$(filter %.c,$$^) | $$(CLANG) $$(BPF_CFLAGS) $$(WERROR) -Iuapi -iquote . \
		-fdebug-prefix-map='$$(CURDIR)'=. -xc -c - -o $$@

GENERATED += $(BUILD)/gen/$1_object.h

$(BUILD)/gen/$1_object.h: $(BUILD)/gen/$1.bpf.o
	$$(Q)echo "#define $2 \"$$<\"" >$$@
	$$(Q)echo "static const unsigned long $1_checksum __attribute__((unused)) = $$$$(cksum <$$< | cut -d' ' -f1)UL;" >>$$@
endef
$(eval $(call joined_object,hooks,HOOKS_OBJECT))
$(eval $(call joined_object,frequent,FREQUENT_OBJECT))

GENERATED += $(BUILD)/gen/syscall_names.h

# As Kbuild makes them for the module, but of the C library's headers. Only x86 has a 32-bit list.
MACROS_OF = $(CC) -E -dM -xc /dev/null -include
$(BUILD)/gen/syscall_names.h:
	$(call step,GEN)
	$(Q){ $(MACROS_OF) asm/unistd.h | grep -Ev '__NR_(syscall|arch_specific)' | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) .*/NATIVE(\1, __NR_\1)/p' | sort; \
	$(MACROS_OF) asm/unistd_32.h 2>/dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/COMPAT(\1, \2)/p' | sort -k 2n; } >$@
