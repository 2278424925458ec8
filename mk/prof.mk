# SPDX-License-Identifier: MIT
# The scripts that wrap etapctl, and the program that downloads debug files.

CTL_WRAPPERS := $(addprefix $(BUILD)/bin/,etapflush etapepoch etapquit)
USER_EXTRA += $(CTL_WRAPPERS)
INSTALL_EXTRA += install-ctl-wrappers

$(CTL_WRAPPERS): $(BUILD)/bin/%: tools/cmd/etapctl/%
	$(call step,CP)
	$(Q)install -m755 $< $@

.PHONY: install-ctl-wrappers
install-ctl-wrappers: $(CTL_WRAPPERS)
	$(Q)install -Dm755 -t '$(DESTDIR)$(BINDIR)' $^

# For the packed symbol tables of MiniDebugInfo. libdw loads it anyway.
TOOL_LIBS += -llzma

DOWNLOADER := $(BUILD)/lib/etap-debuginfod
USER_EXTRA += $(DOWNLOADER)
INSTALL_EXTRA += install-downloader

$(DOWNLOADER): $(BUILD)/obj/std/lib/debuginfod/main.o
	$(call step,LD)
	$(Q)$(LINK) $< -ldebuginfod

$(BUILD)/tests/unit/prof_symbols: | $(DOWNLOADER)

.PHONY: install-downloader
install-downloader: $(DOWNLOADER)
	$(Q)install -Dm755 -t '$(DESTDIR)$(PREFIX)/lib/etap' $^
