#!/bin/bash
# SPDX-License-Identifier: MIT
# A daemon that is not root gets the operations of a window, with statements that were prepared long before.
# tags: nodebug noarm64

chmod 777 .
taskset -c 0 setpriv --reuid watcher --regid etap --clear-groups --inh-caps +sys_admin --ambient-caps +sys_admin \
	operation-windows
cp ./*.etap "$OUT"
exits 1 as-user -u watcher operation-windows
has stderr 'operations_open.*not permitted'
