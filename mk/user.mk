# SPDX-License-Identifier: MIT
# The libraries and the tools.
#
# Another file of mk/ may add to USER_EXTRA (what `make user` builds) and to GENERATED (headers in
# $(BUILD)/gen, made before any object), and give an object flags of its own:
#   $(BUILD)/obj/%/lib/etap/probe.o: FILE_CFLAGS += -O3

LIBETAP_SRC := $(call find,lib/etap,*.c)
PRELOAD_SRC := $(call find,lib/preload,*.c)
TRACE_SRC := $(call find,lib/trace,*.c)
TOOLS_SRC := $(filter-out tools/cmd/%,$(call find,tools,*.c))
PROGRAMS := $(notdir $(wildcard tools/cmd/*))

# Objects come in flavours: as shipped, with sanitizers for the unit tests, and 32-bit.
FLAVOUR_std :=
FLAVOUR_san := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# gcc-multilib would supply <asm/*.h>, but it conflicts with every cross compiler.
FLAVOUR_32 := -m32 -idirafter /usr/include/x86_64-linux-gnu

# $(call objects,SOURCES[,FLAVOUR])
objects = $(patsubst %.c,$(BUILD)/obj/$(or $2,std)/%.o,$1)

# $(call archives[,FLAVOUR]): all of the project's code, in link order.
archives = $(addprefix $(BUILD)/obj/$(or $1,std)/,libetap-tools.a libetap-trace.a libetap.a)

# $(call listed,NAME,FILES): FILES, and a file that changes with their list, so that deleting a
# source links again.
listed = $2 $(BUILD)/obj/lists/$1$(eval LIST_$1 := $2)
$(BUILD)/obj/lists/%: FORCE
	@mkdir -p $(@D); echo '$(LIST_$*)' | cmp -s - $@ || echo '$(LIST_$*)' >$@

.SECONDEXPANSION:

# The prefix map keeps this folder's name out of objects, so that clones share ccache's hits.
define flavour_rules
$(BUILD)/obj/$1/%.o: %.c mk/config.mk | $$$$(GENERATED)
	$$(call step,CC)
	$$(Q)$$(CCACHE) $$(CC) $$(ETAP_CFLAGS) $$(CPPFLAGS) $$(CFLAGS) $$(FLAVOUR_$1) \
		$$(if $$(filter lib/etap/% lib/preload/%,$$<),-fPIC -fno-semantic-interposition) \
		$$(FILE_CFLAGS) -fdebug-prefix-map='$$(CURDIR)'=. -MMD -MP -c $$< -o $$@

$(BUILD)/obj/$1/libetap.a: $(call listed,libetap-$1,$(call objects,$(LIBETAP_SRC),$1))
$(BUILD)/obj/$1/libetap-trace.a: $(call listed,trace-$1,$(call objects,$(TRACE_SRC),$1))
$(BUILD)/obj/$1/libetap-tools.a: $(call listed,tools-$1,$(call objects,$(TOOLS_SRC),$1))
endef
$(foreach f,std san 32,$(eval $(call flavour_rules,$f)))

$(BUILD)/obj/%.a:
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcsD $@ $(filter %.o,$^)

$(BUILD)/lib/libetap.a: $(BUILD)/obj/std/libetap.a
	$(call step,CP)
	$(Q)cp $< $@

LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@
comma := ,
SHARED = -shared -Wl,-soname,$(@F) -Wl,-z,nodelete -Wl,-z,defs -Wl,-z,now \
	$(addprefix -Wl$(comma)--version-script=,$(filter %.map,$^))

# nodelete: threads keep pointers into the library after a plug-in that used it is closed.
$(BUILD)/lib/libetap.so.1: $(call listed,libetap-std,$(call objects,$(LIBETAP_SRC))) \
		$(wildcard lib/etap/libetap.map)
	$(call step,LD)
	$(Q)$(LINK) $(SHARED) $(filter %.o,$^)

$(BUILD)/lib/libetap.so: $(BUILD)/lib/libetap.so.1
	$(Q)ln -sf $(<F) $@

# It finds libetap beside itself in the build tree, and one folder up once installed.
PRELOAD_LIBS ?= -L$(BUILD)/lib -letap -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..'
$(BUILD)/lib/libetap-preload.so: $(call listed,preload,$(call objects,$(PRELOAD_SRC))) \
		$(wildcard lib/preload/*.map) $(BUILD)/lib/libetap.so $(BUILD)/lib/libetap.a
	$(call step,LD)
	$(Q)$(LINK) $(SHARED) $(filter %.o,$^) $(PRELOAD_LIBS)

# A program's own objects are linked whole: subcommands register through a linker section.
$(foreach p,$(PROGRAMS),$(eval $(BUILD)/bin/$p: $(call listed,$p,$(call objects,$(call find,tools/cmd/$p,*.c)))))
$(addprefix $(BUILD)/bin/,$(PROGRAMS)): $(call archives)
	$(call step,LD)
	$(Q)$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(TOOL_LIBS) $(LDLIBS)

$(BUILD)/bin/etapdump: | $(BUILD)/bin/etap
	$(Q)ln -sf etap $@

USER_BIN := $(addprefix $(BUILD)/bin/,$(PROGRAMS) $(if $(filter etap,$(PROGRAMS)),etapdump))
USER_LIB := $(addprefix $(BUILD)/lib/,$(if $(LIBETAP_SRC),libetap.so.1 libetap.so libetap.a \
	$(if $(PRELOAD_SRC),libetap-preload.so)))

.PHONY: user
user: $(USER_BIN) $(USER_LIB) $$(USER_EXTRA)
	@:
