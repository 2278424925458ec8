# SPDX-License-Identifier: MIT
# The BPF programs of the examples and the tests.

BPF_SOURCES := $(wildcard docs/examples/bpf/*.bpf.c tests/guest/hooks/bpf/*.bpf.c)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/tests/bpf/%.o,$(notdir $(BPF_SOURCES)))
vpath %.bpf.c $(sort $(dir $(BPF_SOURCES)))

$(BUILD)/tests/bpf/%.bpf.o: %.bpf.c lib/etap/include/etap/bpf.h uapi/etap/points.h
	$(call step,BPF)
	$(Q)clang -O2 -g -Wall -Werror -target bpf -Iuapi -Ilib/etap/include \
		-I/usr/include/$$(gcc -dumpmachine) -c $< -o $@

guest-helpers: $(BPF_OBJECTS)
