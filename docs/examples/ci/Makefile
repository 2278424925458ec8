# SPDX-License-Identifier: MIT
CFLAGS += -O2 $(shell pkg-config --cflags etap)
LDLIBS += $(shell pkg-config --libs etap)

app: app.c
