# SPDX-License-Identifier: MIT
# `make fuzz`: libFuzzer on recordings, on etapd's requests and on the parsers of operations. docs/testing.md describes it.

FUZZ_SECONDS ?= 120
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

# What runs etap's commands on scripts and recordings, for the fuzzers and for a unit test.
FUZZ_COMMANDS := $(addprefix tests/fuzz/,commands.c invariants.c output.c render.c script.c words.c) \
	$(filter-out tools/cmd/etap/main.c,$(call find,tools/cmd/etap,*.c))

# Only the product's branches guide the search.
$(BUILD)/obj/std/tests/fuzz/%.o: FILE_CFLAGS += -Itests -O2 -fno-sanitize=all,fuzzer-no-link

$(BUILD)/fuzz-recording $(BUILD)/fuzz-script: $(call objects,$(FUZZ_COMMANDS))
FUZZ_PROTOCOLS := $(basename $(notdir $(wildcard tools/capture/operations/protocols/*.c)))
$(addprefix $(BUILD)/fuzz-,$(FUZZ_PROTOCOLS)): $(call objects,tests/fuzz/conversation.c)
$(BUILD)/fuzz-socket: $(call objects,$(filter-out tools/cmd/etapd/main.c,$(call find,tools/cmd/etapd,*.c)))
$(BUILD)/fuzz-socket: LDFLAGS += -Wl,--wrap=trace_open_live
$(BUILD)/fuzz-%: $(call objects,tests/fuzz/targets/%.c) $(call archives)
	$(call step,LD)
	$(Q)$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(TOOL_LIBS)

$(BUILD)/convert: $(call objects,tests/fuzz/convert.c $(FUZZ_COMMANDS)) $(call archives)
	$(call step,LD)
	$(Q)$(LINK) $^ $(TOOL_LIBS)

$(BUILD)/tests/unit/hostile: \
		$(call objects,tests/unit/hostile.c tests/lib/unit.c $(FUZZ_COMMANDS),san) $(call archives,san)
	$(call step,LD)
	$(Q)$(LINK) $(FLAVOUR_san) $^ $(TOOL_LIBS) $(shell pkg-config --libs check)

$(BUILD)/tests/unit/operations: \
		$(call objects,tests/unit/operations.c tests/lib/unit.c tests/fuzz/conversation.c,san) $(call archives,san)
	$(call step,LD)
	$(Q)$(LINK) $(FLAVOUR_san) $^ $(TOOL_LIBS) $(shell pkg-config --libs check)

.PHONY: fuzz fuzz-build
fuzz-build:
	@mk/setup build fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang WERROR= CFLAGS='$(FUZZ_CFLAGS)' \
		$(addprefix $(BUILD)/fuzz/,convert $(addprefix fuzz-,$(FUZZ_TARGETS)))

fuzz: fuzz-build
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(or $(T),$(FUZZ_TARGETS))
