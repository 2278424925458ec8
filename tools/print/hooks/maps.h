/* SPDX-License-Identifier: MIT */
/* Prints the maps, variables and ring buffers of a loaded BPF object. */
#ifndef ETAP_PRINT_HOOKS_MAPS_H
#define ETAP_PRINT_HOOKS_MAPS_H

#include "print/hooks/typed.h"

struct bpf_object;
struct map_rings;

/* Where values are quantities, the largest come first. Text shows @top entries of each map. */
void maps_print(const struct typed *typed, const struct bpf_object *object, size_t top);

/* @typed must outlive the result. */
struct map_rings *map_rings_open(const struct typed *typed, const struct bpf_object *object);
/* Prints records that have come. Returns true if it stopped before their end. */
bool map_rings_drain(struct map_rings *rings);
void map_rings_close(struct map_rings *rings);

#endif
