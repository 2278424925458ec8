# SPDX-License-Identifier: MIT
# libetap-preload. It brings no library into a program but libc.

# A hook passes its frame's address on, so the frame must outlast the call. Exceptions and
# cancellation unwind through the hooks.
$(foreach s,$(PRELOAD_SRC),$(BUILD)/obj/%/$(s:.c=.o)): FILE_CFLAGS += -fno-optimize-sibling-calls \
	-fasynchronous-unwind-tables -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fno-plt \
	-fvisibility=hidden

PRELOAD_LIBS := $(BUILD)/lib/libetap.a -static-libgcc -Wl,--exclude-libs,ALL
