# SPDX-License-Identifier: MIT
# The libraries of watching. Only etapd-publish links those that use the network.

TOOL_LIBS += -ljansson -linih -lncursesw -ltinfo
$(BUILD)/bin/etapd-publish: LDLIBS += -lcurl -lmicrohttpd
