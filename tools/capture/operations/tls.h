/* SPDX-License-Identifier: MIT */
/* Attaches the programs that read inside TLS to OpenSSL's functions. */
#ifndef ETAP_CAPTURE_OPERATIONS_TLS_H
#define ETAP_CAPTURE_OPERATIONS_TLS_H

#include "capture/operations/programs.h"

/* @library is named as for --uprobe. Returns an exit status. */
int tls_probe(struct chunk_programs *programs, const char *library);

#endif
