#!/bin/bash
# SPDX-License-Identifier: MIT
# On a kernel whose functions have changed, their hooks stay off, the rest work, and the doctor says why.
# tags: nodebug nomodule

# The kernel stays as it is, but this BTF calls two structs and a member by other names.
LC_ALL=C sed -z -e 's/^pipe_inode_info$/pipe_inode_INFO/' -e 's/^wake_q_head$/wake_q_HEAD/' \
	-e 's/^shm_perm$/shm_PERM/' /sys/kernel/btf/vmlinux >changed
load-etap check_prototypes=1 btf=changed
etap enable -q futex.waited object.detach || true
exits 0 etap doctor
has stdout '^pairing +limited .*not followed through: pipes'
lacks stdout '^pairing .*(tcp|TCP)'
has stdout '^hooks +limited +argument 1 of free_pipe_info\(\) is pipe_inode_INFO \*, not pipe_inode_info \*$'
has stdout '^hooks +limited +struct shmid_kernel has no member shm_perm'
# The hook on a futex's waker does not read the argument that has changed.
lacks stdout futex_wake_mark
has stdout '^events +limited .*unavailable: object\.detach$'
rmmod etap

head -c 100000 changed >half
! load-etap btf=half || fail "half a file was taken for BTF"

# On a kernel that is newer than ETAP, what BTF does not describe is not trusted. Tracepoints still work.
LC_ALL=C sed -z 's/^handle_mm_fault$/handle_mm_FAULT/' /sys/kernel/btf/vmlinux >changed
load-etap check_prototypes=2 btf=changed
etap enable -q mem.fault sched.switch || true
exits 0 etap doctor
has stdout '^hooks +limited +handle_mm_fault cannot be checked'
has stdout '^events +limited .*mem\.fault'
etapdump -q -e sched.switch >switches
has switches 'sched\.switch'
