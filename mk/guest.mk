# SPDX-License-Identifier: MIT
# What runs in a QEMU guest: the module for each kernel, and the tests' helper programs.

GUEST_KERNEL = $(or $(K),6.12)

# A helper's comments may hold " * Build: FLAGS" (compiler flags and libraries) and " * Also: 32"
# (builds NAME32 too). NAME.so.c gives a shared object, and NAME.cc is C++.
helper_flags = $(shell sed -n 's/^[ /]\* Build: //p' $< | sed 's, *\*/,,') \
	$(if $(filter %.so,$@),-shared -fPIC)
HELPER_FLAGS = $(INCLUDES) $(DEFINES) -Itests -Itests/lib -Wall -Wextra -O2 -g -pthread -MMD -MP -MF $@.d -MT $@
HELPER_LINK = -Wl,--as-needed -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../../lib'

# $(call helpers,FOLDER): the programs built from tests/FOLDER/progs.
helpers = $(patsubst tests/$1/progs/%,$(BUILD)/tests/$1/%, \
	$(basename $(wildcard tests/$1/progs/*.c tests/$1/progs/*.cc)) \
	$(if $(CROSS_COMPILE),,$(patsubst %.c,%32, \
		$(shell grep -ls '^[ /]\* Also: 32' tests/$1/progs/*.c))))

define helper_rules
$(BUILD)/obj/helpers/$1/%.o: tests/$1/progs/%.c
	$$(call step,CC)
	$$(Q)$$(CCACHE) $$(CC) -std=gnu11 $$(HELPER_FLAGS) $$(if $$(filter %.so.c,$$<),-fPIC) \
		$$(filter-out -l% -L% -Wl% -static -rdynamic -shared -no-pie,$$(helper_flags)) -c $$< -o $$@

$(BUILD)/tests/$1/%: tests/$1/progs/%.c $(BUILD)/obj/helpers/$1/%.o $(call archives) | $(USER_LIB)
	$$(call step,LD)
	$$(Q)$$(CC) -pthread $$(HELPER_LINK) -o $$@ $$(filter %.o,$$^) $$(helper_flags) \
		$(call archives) $$(if $$(filter -static,$$(helper_flags)),,$$(TOOL_LIBS))

$(BUILD)/tests/$1/%: tests/$1/progs/%.cc $(BUILD)/obj/std/libetap.a | $(USER_LIB)
	$$(call step,CXX)
	$$(Q)$$(CXX) $$(HELPER_FLAGS) $$(HELPER_LINK) -o $$@ $$< $$(helper_flags) $$(filter %.a,$$^)

$(BUILD)/tests/$1/%32: tests/$1/progs/%.c $(BUILD)/obj/32/libetap.a
	$$(call step,CC)
	$$(Q)$$(CC) $$(FLAVOUR_32) -std=gnu11 $$(HELPER_FLAGS) -o $$@ $$< $$(filter-out -letap,$$(helper_flags)) \
		$$(filter %.a,$$^)
endef
$(foreach d,guest bench,$(eval $(call helper_rules,$d)))

.PHONY: guest-helpers bench-helpers guest-module guest-files shell run
guest-helpers: $(call helpers,guest)
	@:
bench-helpers: $(call helpers,bench)
	@:

guest-module:
	+$(Q)tests/vm/modules $(GUEST_KERNEL) $(BUILD)

guest-files: user guest-module

# The command travels in the environment, so that neither make nor a shell expands it on the way.
unexport CMD
run: export ETAP_COMMAND = $(value CMD)
run: setup-guest
	$(if $(value CMD),,$(error usage: make run CMD='command' [K=6.12] [VM='--cpus 4']))
	@tests/vm/guest --kernel $(GUEST_KERNEL) $(VM) -- "$$ETAP_COMMAND"

shell: setup-guest
	@tests/vm/guest --kernel $(GUEST_KERNEL) $(VM)

.PHONY: setup-guest setup-test
setup-guest:
	@mk/setup build guest
setup-test:
	@mk/setup build guest test
