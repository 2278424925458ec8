# SPDX-License-Identifier: MIT
# The scripts, styles and HTML that the report and the flame graph embed.

# b64_ntop()
TOOL_LIBS += -lresolv
GENERATED += $(BUILD)/gen/report_assets.h $(BUILD)/gen/flame_assets.h

# The files make one script, which main.js starts.
REPORT_PAGE := tools/export/report/browser
REPORT_SCRIPTS := $(patsubst %,$(REPORT_PAGE)/%.js,elements data view table heat_grid heat_map lists path main)

$(BUILD)/gen/report_assets.h: mk/embed $(REPORT_SCRIPTS) $(REPORT_PAGE)/style.css $(REPORT_PAGE)/body.html
	$(call step,EMBED)
	$(Q)mk/embed REPORT_SCRIPT $(REPORT_SCRIPTS) >$@
	$(Q)mk/embed REPORT_STYLE $(REPORT_PAGE)/style.css >>$@
	$(Q)mk/embed REPORT_BODY $(REPORT_PAGE)/body.html >>$@

$(BUILD)/gen/flame_assets.h: mk/embed tools/export/flame.js tools/export/flame.css
	$(call step,EMBED)
	$(Q)mk/embed FLAME_SCRIPT tools/export/flame.js >$@
	$(Q)mk/embed FLAME_STYLE tools/export/flame.css >>$@
