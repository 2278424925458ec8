# SPDX-License-Identifier: MIT
# The small servers and the client that tests/incidents stages its incidents with.

APPS := $(BUILD)/incidents
APP_SOURCES := tests/incidents/apps

.PHONY: incident-apps setup-incidents
incident-apps: $(addprefix $(APPS)/,get ringd shop Shop.class gunicorn) $(BUILD)/tests/guest/pgdata.tar
	@:

setup-incidents:
	@mk/setup build guest test incidents
	@mkdir -p $(APPS)

$(APPS)/get: APP_FLAGS := -static
$(APPS)/ringd: APP_FLAGS := -luring
$(APPS)/get $(APPS)/ringd: $(APPS)/%: $(APP_SOURCES)/%.c | setup-incidents
	$(call step,CC)
	$(Q)$(CC) -O1 -D_GNU_SOURCE -Wall -Wextra $(WERROR) $< -o $@ $(APP_FLAGS)

$(APPS)/shop: $(APP_SOURCES)/shop.go | setup-incidents
	$(call step,GO)
	$(Q)CGO_ENABLED=0 /usr/lib/go-1.19/bin/go build -o $@ $<

$(APPS)/Shop.class: $(APP_SOURCES)/Shop.java | setup-incidents
	$(call step,JAVAC)
	$(Q)javac -d $(APPS) $<

$(APPS)/gunicorn: $(APP_SOURCES)/pack_gunicorn.py | setup-incidents
	$(call step,GEN)
	$(Q)/usr/bin/python3 -I $< $@
