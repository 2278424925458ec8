# SPDX-License-Identifier: MIT
# Installs the user side. Another file of mk/ may add a target to INSTALL_EXTRA.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

# Programs read the module's event table, not the list that it is made from.
NOT_INSTALLED := uapi/etap/catalog.h
# The module and the analysis share this rule; no program calls it.
NOT_INSTALLED += uapi/etap/exchange.h uapi/etap/rules.h

# $(call install_tree,FOLDER,PATTERN,DESTINATION)
install_tree = $(foreach f,$(filter-out $(NOT_INSTALLED),$(call find,$1,$2)),install -Dm644 $f '$(DESTDIR)$3/$(f:$1/%=%)' &&) :

.PHONY: install
install: user $$(INSTALL_EXTRA)
	$(Q)$(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || system/first-config system/etapd.conf \
		$(if $(wildcard $(BINDIR)/etapd),upgrade))
	$(Q)install -Dm755 -t '$(DESTDIR)$(BINDIR)' $(addprefix $(BUILD)/bin/,$(PROGRAMS))
	$(Q)ln -sf etap '$(DESTDIR)$(BINDIR)/etapdump'
	$(Q)install -Dm755 -t '$(DESTDIR)$(PREFIX)/lib/etap' system/first-config
	$(Q)install -Dm644 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/lib/libetap.so.1 $(BUILD)/lib/libetap.a
	$(Q)ln -sf libetap.so.1 '$(DESTDIR)$(LIBDIR)/libetap.so'
	$(Q)$(if $(PRELOAD_SRC),install -Dm644 -t '$(DESTDIR)$(PREFIX)/lib/etap' $(BUILD)/lib/libetap-preload.so)
	$(Q)install -Dm644 -t '$(DESTDIR)$(PREFIX)/lib/etap/guest' guest/*.py
	$(Q)install -m755 -t '$(DESTDIR)$(PREFIX)/lib/etap/guest' guest/init guest/job guest/launch
	$(Q)$(foreach d,lib/etap/include uapi module/include,$(call install_tree,$d,*.h,$(INCLUDEDIR)) &&) :
	$(Q)mk/install-man '$(DESTDIR)$(MANDIR)'
	$(Q)install -Dm644 system/etap.bash '$(DESTDIR)$(DATADIR)/bash-completion/completions/etap'
	$(Q)for name in etapdump etapd etapd-publish etapctl; do \
		ln -sf etap '$(DESTDIR)$(DATADIR)/bash-completion/completions/'$$name; done
	$(Q)install -Dm644 -t '$(DESTDIR)$(UDEVDIR)' system/60-etap.rules
	$(Q)install -Dm644 system/etap.sysusers '$(DESTDIR)$(PREFIX)/lib/sysusers.d/etap.conf'
	$(Q)for unit in etapd etapd-publish; do sed 's#@BINDIR@#$(BINDIR)#' system/$$unit.service | \
		install -Dm644 /dev/stdin '$(DESTDIR)$(UNITDIR)/'$$unit.service; done
	$(Q)install -Dm644 -t '$(DESTDIR)$(DATADIR)/etap' system/etapd.conf system/prometheus/* system/kubernetes/*
	$(Q)install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	$(Q)printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)/%=$${prefix}/%)' \
		'includedir=$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)' '' 'Name: etap' \
		'Description: Probes, spans and vouchers for the ETAP tracer' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -letap' 'Libs.private: -pthread' \
		>'$(DESTDIR)$(LIBDIR)/pkgconfig/etap.pc'
	$(Q)$(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || ldconfig)

# Packages are built from a copy, so that nothing lands beside the checkout.
.PHONY: deb
deb:
	@mk/setup build deb
	$(Q)rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/etap-$(VERSION)
	$(Q)tar -c Kbuild LICENSE Makefile $(wildcard *.md) bpf debian docs guest lib mk module system tools uapi \
		| tar -x -C $(BUILD)/deb/etap-$(VERSION)
	$(Q)cd $(BUILD)/deb/etap-$(VERSION) && env -u MAKEFLAGS -u MAKELEVEL \
		dpkg-buildpackage --no-sign --jobs-try=$(or $(JOBS),auto)
	$(Q)rm -rf $(BUILD)/deb/etap-$(VERSION)
	@ls $(BUILD)/deb/*.deb
