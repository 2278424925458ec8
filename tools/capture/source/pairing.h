/* SPDX-License-Identifier: MIT */
/* The state of the module's pairing of messages, for a user's eyes. */
#ifndef ETAP_CAPTURE_SOURCE_PAIRING_H
#define ETAP_CAPTURE_SOURCE_PAIRING_H

#include <etap/control.h>
#include <etap/ipc.h>

#define PAIRING_PARTS_SIZE 64

/* All zeros for NULL, or if the module does not answer. */
struct etap_ioc_ipc_info pairing_info(const struct etap_control *control);
/* Bits of enum etap_ipc_part, as "pipes,tcp". Returns @text. */
const char *pairing_parts(char text[PAIRING_PARTS_SIZE], uint32_t parts);
/* Warns of the kinds of channel that this kernel cannot follow. */
void pairing_warn(const struct etap_control *control);

#endif
