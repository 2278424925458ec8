# SPDX-License-Identifier: MIT
# The BPF object that takes Python frames for the sampler.

PYTHON_OBJECT := $(BUILD)/gen/python.bpf.o

$(PYTHON_OBJECT): $(wildcard bpf/python* lib/cpython/*.h)
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(WERROR) -iquote lib -fdebug-prefix-map='$(CURDIR)'=. \
		-c bpf/python.bpf.c -o $@

GENERATED += $(BUILD)/gen/python_object.h

# The checksum makes a compiler cache notice a new object.
$(BUILD)/gen/python_object.h: $(PYTHON_OBJECT)
	$(Q)echo "#define PYTHON_OBJECT \"$<\"" >$@
	$(Q)echo "static const unsigned long python_checksum __attribute__((unused)) = $$(cksum <$< | cut -d' ' -f1)UL;" >>$@
