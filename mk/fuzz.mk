# SPDX-License-Identifier: MIT
# `make fuzz [FUZZ_SECONDS=120]`: libFuzzer feeds recordings to every command that reads them.

FUZZ_SECONDS ?= 120
# Clang counts an empty array's NULL + 0 as overflow, so that kind is reported without stopping.
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fsanitize-recover=pointer-overflow -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

$(BUILD)/fuzz-recording: $(call objects,tests/fuzz/recording.c \
		$(filter-out tools/etap/main.c,$(call find,tools/etap,*.c))) $(call archives)
	$(call step,LD)
	$(Q)$(LINK) -fsanitize=fuzzer $^ $(TOOL_LIBS)

.PHONY: fuzz
fuzz:
	@mk/setup build fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang WERROR= CFLAGS='$(FUZZ_CFLAGS)' $(BUILD)/fuzz/fuzz-recording
	@tests/fuzz/seed.py $(BUILD)/fuzz/corpus tests/fixtures/*.etap
	$(BUILD)/fuzz/fuzz-recording -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=3 \
		-artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus
