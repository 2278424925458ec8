# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds etap.ko from every C file under module/, after asking the compiler what the kernel has.

etap-sources := $(sort $(shell cd $(src) && find module -name '*.c' ! -name '*.mod.c'))
etap-probes := $(patsubst %.c,%.have,$(filter module/compat/probes/%,$(etap-sources)))

etap-y := $(patsubst %.c,%.o,$(filter-out module/compat/probes/%,$(etap-sources)))
obj-m += etap.o
ccflags-y += -I$(src)/uapi -I$(src)/module -I$(src)/module/include -I$(obj)/module/compat
# Nobody can trace the callbacks, so none of them can call itself that way.
ccflags-remove-y += $(CC_FLAGS_FTRACE)

# A probe NAME.c that compiles defines ETAP_HAVE_NAME in features.h. The compiler's reasons for
# refusing one are kept in NAME.have.log. The release is named so that another kernel probes anew.
quiet_cmd_etap_probe = PROBE   $@
      cmd_etap_probe = : $(KERNELRELEASE); \
	if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(ccflags-y) \
		-include $(srctree)/include/linux/compiler_types.h -DMODULE -DKBUILD_MODNAME='"etap"' \
		-DKBUILD_BASENAME='"probe"' -D__KBUILD_MODNAME=kmod_etap -g0 -Wno-error \
		-Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
		-Werror=int-conversion -c $< -o $@.o 2>$@.log; \
	then echo ETAP_HAVE_$(notdir $*) | tr a-z- A-Z_; fi >$@; rm -f $@.o

$(obj)/%.have: $(src)/%.c FORCE
	$(call if_changed,etap_probe)

define filechk_etap_features
	grep -q . $(obj)/module/compat/probes/baseline.have || { \
		cat $(obj)/module/compat/probes/baseline.have.log; \
		echo "etap: nothing compiles against $(KERNELRELEASE); check its headers"; exit 1; } >&2; \
	sed 's/.*/#define & 1/' $(filter %.have,$^)
endef

$(obj)/module/compat/features.h: $(addprefix $(obj)/,$(etap-probes)) FORCE
	$(call filechk,etap_features)

$(addprefix $(obj)/,$(etap-y)): $(obj)/module/compat/features.h
$(foreach object,$(etap-y),$(eval CFLAGS_$(object) += -include $(src)/module/compat/tracepoint.h))

# The system calls' names are those of the kernel's own headers; the 32-bit list has two homes.
etap-macros = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) -E -dM -x c /dev/null -include
define filechk_etap_syscalls
	$(etap-macros) asm/unistd.h | grep -Ev '__NR_(ia32_|x32_|compat|syscall|arch_specific)' | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) .*/NATIVE(\1, __NR_\1)/p' | sort; \
	{ $(etap-macros) asm/unistd_32.h || $(etap-macros) asm/unistd32.h || :; } 2>/dev/null | \
		sed -n '/__NR_syscalls/d; s/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/COMPAT(\1, \2)/p' | \
		sort -k 2n
endef

$(obj)/module/compat/syscall_names.h: $(obj)/module/compat/features.h FORCE
	$(call filechk,etap_syscalls)

$(obj)/module/hooks/syscall.o: $(obj)/module/compat/syscall_names.h

targets += $(etap-probes)
clean-files += module/compat/syscall_names.h module/compat/features.h $(addsuffix .log,$(etap-probes))
