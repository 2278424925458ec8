# SPDX-License-Identifier: MIT
# Operations: the BPF programs that copy the first bytes of messages, and the parser's libraries.

TOOL_LIBS += -lnghttp2 -lseccomp

CHUNKS_OBJECT := $(BUILD)/gen/chunks.bpf.o

$(CHUNKS_OBJECT): $(wildcard bpf/chunks/*) bpf/hooks/wire.h
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(WERROR) -fdebug-prefix-map='$(CURDIR)'=. -c bpf/chunks/sockets.c -o $@

GENERATED += $(BUILD)/gen/chunks_object.h

# The checksum makes a compiler cache notice a new object.
$(BUILD)/gen/chunks_object.h: $(CHUNKS_OBJECT)
	$(Q)echo "#define CHUNKS_OBJECT \"$<\"" >$@
	$(Q)echo "static const unsigned long chunks_checksum __attribute__((unused)) = $$(cksum <$< | cut -d' ' -f1)UL;" >>$@
