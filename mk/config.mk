# SPDX-License-Identifier: MIT
# Compilers, flags and helper functions that all rules share.

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin CXX),default)
CXX := $(CROSS_COMPILE)g++
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
CCACHE ?= $(shell command -v ccache)
CCACHE := $(CCACHE)
CFLAGS ?= -O2 -g

# A newer compiler's warnings must not stop a user's build, so only a checkout has -Werror.
WERROR ?= $(if $(wildcard .git),$(if $(filter 12,$(shell $(CC) -dumpversion)),-Werror))
WERROR := $(WERROR)

INCLUDES := -Iuapi -Ilib/etap/include -Ilib -Itools -iquote . -I$(BUILD)/gen \
	$(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags-only-I libtracefs))
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DETAP_VERSION='"$(VERSION)"'
WARNINGS := -Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes -Wformat-security
ETAP_CFLAGS = -std=gnu11 $(INCLUDES) $(DEFINES) $(WARNINGS) $(WERROR) -pthread

# What the tools may link; --as-needed drops those that a program does not call.
TOOL_LIBS = -lbpf -ldw -lelf -liberty -lsqlite3 -ltracefs -ltraceevent -lzstd -ldeflate -lz -lm

# V=1 shows the commands.
Q := $(if $(V),,@)

# $(call find,FOLDERS,PATTERN): matching files at any depth.
find = $(sort $(foreach d,$(wildcard $(addsuffix /*,$1)),$(call find,$d,$2) $(filter $(subst *,%,$2),$d)))

# $(call step,LABEL): starts a recipe: names the target and makes its folder.
step = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-5s %s\n' $1 $@;) mkdir -p $(@D)

.PHONY: FORCE
FORCE:
