/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The release. The Makefile reads it from here. */
#ifndef ETAP_UAPI_VERSION_H
#define ETAP_UAPI_VERSION_H

#define ETAP_RELEASE "0.1.0"

#endif
