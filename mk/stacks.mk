# SPDX-License-Identifier: MIT
# The BPF object that copies the stacks of long waits and runs.

STACKS_OBJECT := $(BUILD)/gen/stacks.bpf.o

$(STACKS_OBJECT): bpf/stacks/stacks.bpf.c $(wildcard bpf/stacks/*.h) bpf/hooks/wire.h \
		$(wildcard bpf/python*.h lib/cpython/*.h)
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(WERROR) -iquote lib -fdebug-prefix-map='$(CURDIR)'=. -c $< -o $@

GENERATED += $(BUILD)/gen/stacks_object.h

# The checksum makes a compiler cache notice a new object.
$(BUILD)/gen/stacks_object.h: $(STACKS_OBJECT)
	$(Q)echo "#define STACKS_OBJECT \"$<\"" >$@
	$(Q)echo "static const unsigned long stacks_checksum __attribute__((unused)) = $$(cksum <$< | cut -d' ' -f1)UL;" >>$@
