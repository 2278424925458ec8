// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The first of two modules that take turns at one address. */
#define SPINNER first_spinner
#include "prof_spin.h"
