# SPDX-License-Identifier: MIT
# Tests, lint and benchmarks; docs/testing.md describes them.

ifeq ($(FULL),1)
export ETAP_TEST_FULL := 1
endif

$(BUILD)/obj/san/tests/%.o: FILE_CFLAGS += -Itests -Itests/lib -Wno-missing-prototypes

$(BUILD)/tests/unit/%: tests/unit/%.c $(call objects,tests/unit/%.c tests/lib/unit.c,san) $(call archives,san)
	$(call step,LD)
	$(Q)$(LINK) $(FLAVOUR_san) $(filter %.o %.a,$^) $(helper_flags) $(TOOL_LIBS) \
		$(shell pkg-config --libs check)

RUN_TESTS = @tests/runner/test -t '$(T)' $(if $(BPF),--bpf)

.PHONY: test test-unit test-host test-guest test-debug test-arm64 test-install test-debian13 abi-baseline
.PHONY: setup-runner stress bench lint lint-flags format
# The runner installs the rest, and times that.
setup-runner:
	@test -x /usr/bin/python3 || mk/setup guest

test: setup-runner
	$(RUN_TESTS) -k '$(K)' lint unit host guest

test-unit test-host: test-%: setup-runner
	$(RUN_TESTS) $*

test-guest: setup-runner
	$(RUN_TESTS) -k '$(GUEST_KERNEL)' guest

test-debug: setup-runner
	$(RUN_TESTS) -k debug guest

# Ten minutes of storm on each of two kernels, then loads and unloads, and failing allocations.
stress: setup-runner
	@tests/runner/test -t 'stress/storm stress/reload' -k $(GUEST_KERNEL) guest
	@ETAP_STRESS_LOADS=$${ETAP_STRESS_LOADS:-100} tests/runner/test -k debug guest \
		-t 'stress/storm stress/reload stress/allocations'

test-arm64:
	@mk/setup build guest test arm64
	$(RUN_TESTS) -k arm64 guest

test-install:
	@mk/setup build guest deb install
	@tests/install/check $(T)

test-debian13:
	@mk/setup build guest install
	@tests/install/debian13

# After a change that only adds to the interfaces, this makes the additions binding too.
abi-baseline: user
	@tests/abi/facts.py $(BUILD)/lib/libetap.so.1 >tests/abi/baseline.txt

bench: setup-test
	@tests/runner/bench $(GUEST_KERNEL) '$(B)'

lint: setup-test
	@tests/runner/lint -j$(or $(JOBS),$(if $(FILES),1,$(shell nproc))) $(FILES)

lint-flags: $$(GENERATED)
	@echo -std=gnu11 $(INCLUDES) -Itests -Itests/lib -D_GNU_SOURCE -DETAP_VERSION=\''"0"'\'

format:
	@tests/runner/lint --format $(FILES)
