# SPDX-License-Identifier: MIT
# The BPF object that takes Python frames for the sampler, and the programs that test runtimes.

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

# The tests' programs in Go and Java, and a gunicorn that starts soon enough under emulation.
RUNTIME_TESTS := $(addprefix $(BUILD)/tests/guest/,go-switches packed-gunicorn \
	java/Sleepers.class java/Handler.class java/Reloader.class)

guest-helpers: $(if $(CROSS_COMPILE),,$(RUNTIME_TESTS))

$(BUILD)/tests/guest/go-switches: tests/runtimes/switches.go
	$(call step,GO)
	$(Q)GOCACHE=$(abspath $(BUILD))/go-cache $(lastword $(wildcard /usr/lib/go-*/bin/go)) \
		build -ldflags=-s -o $@ $<

$(BUILD)/tests/guest/java/%.class: tests/runtimes/%.java
	$(call step,JAVAC)
	$(Q)javac -J-XX:TieredStopAtLevel=1 --release 11 -d $(@D) $<

$(BUILD)/tests/guest/packed-gunicorn: tests/incidents/apps/pack_gunicorn.py
	$(call step,GEN)
	$(Q)/usr/bin/python3 -I $< $@
