// SPDX-License-Identifier: MIT
/* Prints the maps, variables and ring buffers of a loaded BPF object. */
#include "print/hooks/maps.h"

#include <stdlib.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "util/cli.h"

struct entry {
	__int128 quantity; /* the value, added up over the CPUs; 0 if it is of another type */
	size_t order;
	char *key; /* the values follow it */
};

struct listing {
	const struct bpf_map *map;
	size_t key_room, value_room; /* with padding, as the kernel copies them */
	int cpus; /* 0 unless the map has a value for each */
	bool is_array, quantities, is_signed;
	struct entry *entries;
	size_t count, capacity;
};

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* A row of JSON holds its map, its key and its value. In text, rows stand under the map's name. */
static struct json begin_json_row(const struct typed *typed, const char *map)
{
	struct json json = { .out = typed->out };

	json_object(&json, NULL);
	json_text(&json, "map", map);
	return json;
}

static void end_json_row(struct json *json)
{
	json_end_object(json);
	json_end_line(json);
}

static void print_lone_value(const struct typed *typed, const char *name, uint32_t type,
			     const void *data, size_t size)
{
	if (typed->json) {
		struct json json = begin_json_row(typed, name);

		json_null(&json, "key");
		json_value(&json, "value");
		typed_print(typed, type, data, size);
		end_json_row(&json);
		return;
	}
	out_text(typed->out, name);
	out_str(typed->out, ": ");
	typed_print(typed, type, data, size);
	out_char(typed->out, '\n');
}

static void print_variables(const struct typed *typed, const struct bpf_map *map)
{
	const uint32_t id = bpf_map__btf_value_type_id(map);
	const struct btf_type *section = typed->btf && id ? btf__type_by_id(typed->btf, id) : NULL;
	const size_t size = bpf_map__value_size(map);
	char *data = xcalloc(1, size + 1);
	const uint32_t zero = 0;

	if (section && btf_is_datasec(section) &&
	    !bpf_map_lookup_elem(bpf_map__fd(map), &zero, data))
		for (uint32_t i = 0; i < btf_vlen(section); i++) {
			const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
			const struct btf_type *variable = btf__type_by_id(typed->btf, place->type);

			if (variable && (uint64_t)place->offset + place->size <= size)
				print_lone_value(
					typed,
					btf__name_by_offset(typed->btf, variable->name_off) ?: "",
					variable->type, data + place->offset, place->size);
		}
	free(data);
}

static __int128 sum_values(const struct listing *listing, const char *values)
{
	const size_t size = bpf_map__value_size(listing->map);
	const unsigned int unused = 64 - 8 * size;
	__int128 sum = 0;

	for (int cpu = 0; cpu < (listing->cpus ?: 1); cpu++) {
		uint64_t bits = 0;

		memcpy(&bits, values + cpu * listing->value_room, size);
		sum += listing->is_signed ? (__int128)((int64_t)(bits << unused) >> unused) : bits;
	}
	return sum;
}

/* A key that is deleted meanwhile restarts the walk, so it is bounded by the map's size. */
static void read_entries(struct listing *listing)
{
	const size_t values_size = listing->value_room * (listing->cpus ?: 1);
	const int fd = bpf_map__fd(listing->map);
	char *key = xcalloc(1, listing->key_room + values_size);
	char *values = key + listing->key_room;

	for (size_t seen = 0; seen < bpf_map__max_entries(listing->map) &&
			      !bpf_map_get_next_key(fd, seen ? key : NULL, key);
	     seen++) {
		if (bpf_map_lookup_elem(fd, key, values))
			continue;
		/* An array has all its keys from the start; those never written are left out. */
		if (listing->is_array && !*values && !memcmp(values, values + 1, values_size - 1))
			continue;
		GROW(listing->entries, listing->capacity, listing->count + 1);
		listing->entries[listing->count++] = (struct entry){
			.quantity = listing->quantities ? sum_values(listing, values) : 0,
			.order = seen,
			.key = memcpy(xmalloc(listing->key_room + values_size), key,
				      listing->key_room + values_size),
		};
	}
	free(key);
}

static int largest_first(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	if (a->quantity != b->quantity)
		return a->quantity < b->quantity ? 1 : -1;
	return (a->order > b->order) - (a->order < b->order);
}

static void print_values(const struct typed *typed, const struct listing *listing,
			 const struct entry *entry)
{
	struct json json = { .out = typed->out };

	if (listing->quantities && entry->quantity < 0) {
		out_i64(typed->out, (int64_t)entry->quantity);
		return;
	}
	if (listing->quantities) {
		out_u64(typed->out, (uint64_t)entry->quantity);
		return;
	}
	if (listing->cpus)
		json_array(&json, NULL);
	for (int cpu = 0; cpu < (listing->cpus ?: 1); cpu++) {
		json_value(&json, NULL);
		typed_print(typed, bpf_map__btf_value_type_id(listing->map),
			    entry->key + listing->key_room + cpu * listing->value_room,
			    bpf_map__value_size(listing->map));
	}
	if (listing->cpus)
		json_end_array(&json);
}

static void print_entry(const struct typed *typed, const struct listing *listing,
			const struct entry *entry)
{
	const uint32_t key_type = bpf_map__btf_key_type_id(listing->map);
	const size_t key_size = bpf_map__key_size(listing->map);

	if (typed->json) {
		struct json json = begin_json_row(typed, bpf_map__name(listing->map));

		json_value(&json, "key");
		typed_print(typed, key_type, entry->key, key_size);
		json_value(&json, "value");
		print_values(typed, listing, entry);
		end_json_row(&json);
		return;
	}
	out_str(typed->out, "  ");
	typed_print(typed, key_type, entry->key, key_size);
	out_str(typed->out, ": ");
	print_values(typed, listing, entry);
	out_char(typed->out, '\n');
}

static void print_listing(const struct typed *typed, const struct listing *listing, size_t top)
{
	const struct bpf_map *map = listing->map;
	const size_t shown = typed->json || listing->count < top ? listing->count : top;

	if (!typed->json) {
		out_text(typed->out, bpf_map__name(map));
		out_str(typed->out, listing->count ? ":\n" : ": empty\n");
	}
	for (size_t i = 0; i < shown; i++)
		print_entry(typed, listing, &listing->entries[i]);
	if (shown < listing->count)
		out_printf(typed->out, "  (%s more; see --top)\n", COUNT(listing->count - shown));
	if (!listing->is_array && listing->count == bpf_map__max_entries(map))
		cli_warn("the map %s is full, with %s entries; raise its max_entries",
			 bpf_map__name(map), COUNT(listing->count));
}

static void print_map(const struct typed *typed, const struct bpf_map *map, size_t top)
{
	const enum bpf_map_type type = bpf_map__type(map);
	const uint32_t value_type = bpf_map__btf_value_type_id(map);
	struct listing listing = {
		.map = map,
		.key_room = padded(bpf_map__key_size(map)),
		.value_room = padded(bpf_map__value_size(map)),
		.is_array = type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_PERCPU_ARRAY,
		.quantities =
			typed_is_quantity(typed->btf, value_type) && bpf_map__value_size(map) <= 8,
	};

	if (type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	    type == BPF_MAP_TYPE_LRU_PERCPU_HASH)
		listing.cpus = libbpf_num_possible_cpus();
	else if (!listing.is_array && type != BPF_MAP_TYPE_HASH && type != BPF_MAP_TYPE_LRU_HASH &&
		 type != BPF_MAP_TYPE_LPM_TRIE)
		return;
	if (listing.cpus < 0)
		cli_die("cannot count the CPUs: %s", strerror(-listing.cpus));
	if (listing.quantities)
		listing.is_signed =
			btf_int_encoding(btf__type_by_id(
				typed->btf, btf__resolve_type(typed->btf, value_type))) &
			BTF_INT_SIGNED;
	read_entries(&listing);
	if (listing.count && !listing.is_array)
		qsort(listing.entries, listing.count, sizeof(struct entry), largest_first);
	print_listing(typed, &listing, listing.is_array ? SIZE_MAX : top);
	while (listing.count)
		free(listing.entries[--listing.count].key);
	free(listing.entries);
}

void maps_print(const struct typed *typed, const struct bpf_object *object, size_t top)
{
	const struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		if (!bpf_map__is_internal(map))
			print_map(typed, map, top);
		else if (!(bpf_map__map_flags(map) & BPF_F_RDONLY_PROG))
			print_variables(typed, map);
}

/* A program may write faster than records are printed, and the reading must still come to an end. */
#define RECORDS_AT_ONCE 65536

struct map_ring {
	struct map_rings *rings;
	const char *name;
	uint32_t type;
	struct map_ring *next;
};

struct map_rings {
	const struct typed *typed;
	struct ring_buffer *buffers;
	struct map_ring *first;
	size_t budget;
};

static int print_record(void *context, void *data, size_t size)
{
	const struct map_ring *ring = context;

	print_lone_value(ring->rings->typed, ring->name, ring->type, data, size);
	return --ring->rings->budget ? 0 : -1;
}

/* A ring buffer has no type of its own: its records are taken to be the struct of its name. */
static void add_ring(struct map_rings *rings, const struct bpf_map *map)
{
	const struct btf *btf = rings->typed->btf;
	const int type = btf ? btf__find_by_name_kind(btf, bpf_map__name(map), BTF_KIND_STRUCT) : 0;
	struct map_ring *ring = xmalloc(sizeof(*ring));

	*ring = (struct map_ring){ rings, bpf_map__name(map), type > 0 ? type : 0, rings->first };
	rings->first = ring;
	if (!rings->buffers)
		rings->buffers = ring_buffer__new(bpf_map__fd(map), print_record, ring, NULL);
	else if (ring_buffer__add(rings->buffers, bpf_map__fd(map), print_record, ring))
		cli_die("cannot read the ring buffer %s: %m", ring->name);
	if (!rings->buffers)
		cli_die("cannot read the ring buffer %s: %m", ring->name);
}

struct map_rings *map_rings_open(const struct typed *typed, const struct bpf_object *object)
{
	struct map_rings *rings = xcalloc(1, sizeof(*rings));
	const struct bpf_map *map;

	rings->typed = typed;
	bpf_object__for_each_map(map, object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
			add_ring(rings, map);
	return rings;
}

bool map_rings_drain(struct map_rings *rings)
{
	rings->budget = RECORDS_AT_ONCE;
	if (rings->buffers)
		ring_buffer__consume(rings->buffers);
	return !rings->budget;
}

void map_rings_close(struct map_rings *rings)
{
	ring_buffer__free(rings->buffers);
	for (struct map_ring *ring = rings->first, *next; ring; ring = next) {
		next = ring->next;
		free(ring);
	}
	free(rings);
}
