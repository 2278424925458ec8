# SPDX-License-Identifier: MIT
# Lets other projects use a checkout that is built but not installed.

USER_EXTRA += $(BUILD)/lib/pkgconfig/etap.pc $(BUILD)/lib/guest

# Its paths count from its own folder, so that the checkout can be moved.
$(BUILD)/lib/pkgconfig/etap.pc: mk/checkout.mk uapi/etap/version.h
	$(Q)mkdir -p $(@D)
	$(Q)printf '%s\n' "checkout=\$${pcfiledir}/$$(realpath --relative-to=$(@D) .)" 'libdir=$${pcfiledir}/..' '' \
		'Name: etap' 'Description: Probes, spans and vouchers for the ETAP tracer' 'Version: $(VERSION)' \
		'Cflags: -I$${checkout}/lib/etap/include -I$${checkout}/uapi' \
		'Libs: -L$${libdir} -Wl,-rpath,$${libdir} -letap' 'Libs.private: -pthread' >$@

# `etap guest` then takes the kernels of the tests, and the checkout's own module.
$(BUILD)/lib/guest: | $(BUILD)/lib/pkgconfig/etap.pc
	$(Q)ln -sfnr tests/vm $@
