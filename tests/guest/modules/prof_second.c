// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The second of two modules that take turns at one address. */
#define SPINNER second_spinner
#include "prof_spin.h"
