# SPDX-License-Identifier: MIT
# The scripts that wrap etapctl.

CTL_WRAPPERS := $(addprefix $(BUILD)/bin/,etapflush etapepoch etapquit)
USER_EXTRA += $(CTL_WRAPPERS)
INSTALL_EXTRA += install-ctl-wrappers

$(CTL_WRAPPERS): $(BUILD)/bin/%: tools/cmd/etapctl/%
	$(call step,CP)
	$(Q)install -m755 $< $@

.PHONY: install-ctl-wrappers
install-ctl-wrappers: $(CTL_WRAPPERS)
	$(Q)install -Dm755 -t '$(DESTDIR)$(BINDIR)' $^
