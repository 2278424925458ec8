# SPDX-License-Identifier: MIT
# Installs the user side. Another file of mk/ may add a target to INSTALL_EXTRA.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

# $(call install_tree,FOLDER,PATTERN,DESTINATION)
install_tree = $(foreach f,$(call find,$1,$2),install -Dm644 $f '$(DESTDIR)$3/$(f:$1/%=%)' &&) :

.PHONY: install
install: user $$(INSTALL_EXTRA)
	$(Q)install -Dm755 -t '$(DESTDIR)$(BINDIR)' $(addprefix $(BUILD)/bin/,$(PROGRAMS))
	$(Q)ln -sf etap '$(DESTDIR)$(BINDIR)/etapdump'
	$(Q)install -Dm644 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/lib/libetap.so.1 $(BUILD)/lib/libetap.a
	$(Q)ln -sf libetap.so.1 '$(DESTDIR)$(LIBDIR)/libetap.so'
	$(Q)$(if $(PRELOAD_SRC),install -Dm644 -t '$(DESTDIR)$(LIBDIR)/etap' $(BUILD)/lib/libetap-preload.so)
	$(Q)$(foreach d,lib/etap/include uapi module/include,$(call install_tree,$d,*.h,$(INCLUDEDIR)) &&) :
	$(Q)$(foreach n,1 3 4 5 7 8,$(call install_tree,docs/man,*.$n,$(MANDIR)/man$n) &&) :
	$(Q)install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	$(Q)printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)/%=$${prefix}/%)' \
		'includedir=$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)' '' 'Name: etap' \
		'Description: Probes, spans and vouchers for the ETAP tracer' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -letap' 'Libs.private: -pthread' \
		>'$(DESTDIR)$(LIBDIR)/pkgconfig/etap.pc'
	$(Q)$(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || ldconfig)
