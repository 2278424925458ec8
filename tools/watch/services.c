// SPDX-License-Identifier: MIT
/* Names the producer's services, adds up their counts, and learns what is usual for each. */
#include "watch/services.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap/ipc.h>

#include "trace/cgroups/path.h"
#include "trace/clock.h"
#include "util/alloc.h"

#define OTHER_NAME "(other)"
/* A stretch has at least so many requests, so that its 99th percentile is not its slowest. */
#define STRETCH_REQUESTS 200
#define STRETCH_NS (60 * NS_PER_S)
/*
 * One bad stretch among so many does not move their median. Until then, twice the median stands in for
 * the percentile, but only with a stretch's worth of requests: a cold start is not what is usual.
 */
#define ENOUGH_STRETCHES 3

void services_init(struct services *services, const struct watch_rules *rules)
{
	*services = (struct services){
		.rules = rules,
		.slots = xcalloc(ETAP_MAX_SERVICES, sizeof(*services->slots)),
	};
}

static void free_service(struct service *service)
{
	free((char *)service->counts.name);
	free(service);
}

void services_free(struct services *services)
{
	while (services->count)
		free_service(services->all[--services->count]);
	free(services->all);
	free(services->slots);
	cgroup_directory_free(&services->cgroups);
}

static uint64_t first_threshold(const struct services *services, uint64_t rule)
{
	return rule == OVER_AUTO ? services->rules->floor : rule;
}

uint64_t services_first_limit(const struct services *services)
{
	const struct watch_rules *rules = services->rules;
	uint64_t lowest = first_threshold(services, rules->over);

	for (size_t i = 0; i < rules->count; i++)
		if (first_threshold(services, rules->rules[i].over) < lowest)
			lowest = first_threshold(services, rules->rules[i].over);
	return lowest;
}

static void address_of(char address[SERVICE_ADDRESS_SIZE], const struct etap_service_name *name)
{
	if (name->type == ETAP_CHANNEL_TCP || name->type == ETAP_CHANNEL_UDP)
		snprintf(address, SERVICE_ADDRESS_SIZE, "%s :%u",
			 name->type == ETAP_CHANNEL_TCP ? "tcp" : "udp", name->port);
	else if (name->type == ETAP_SERVICE_VOUCHERS)
		snprintf(address, SERVICE_ADDRESS_SIZE, "vouchers");
	else if (name->type)
		snprintf(address, SERVICE_ADDRESS_SIZE, "unix %.*s", (int)sizeof(name->path),
			 name->path);
	else
		address[0] = '\0';
}

bool service_address_of(char address[SERVICE_ADDRESS_SIZE], const struct why_request *request)
{
	const bool is_inet =
		!strncmp(request->name, "tcp ", 4) || !strncmp(request->name, "udp ", 4);
	const char *port = is_inet ? strrchr(request->name, ':') : NULL;

	if (request->kind != WHY_EXCHANGE)
		snprintf(address, SERVICE_ADDRESS_SIZE, "vouchers");
	else if (port)
		snprintf(address, SERVICE_ADDRESS_SIZE, "%.4s%.8s", request->name, port);
	else
		snprintf(address, SERVICE_ADDRESS_SIZE, "%.*s", SERVICE_ADDRESS_SIZE - 1,
			 request->name);
	return request->kind == WHY_EXCHANGE && port && port > request->name + 4;
}

/* A login's scope, or a user's manager, holds programs that have nothing to do with each other. */
static char *name_of(struct services *services, const struct etap_service_name *name, uint64_t now)
{
	const struct cgroup_place *place =
		name->cgroup ? cgroup_directory_find(&services->cgroups, name->cgroup, now) : NULL;
	struct cgroup_origin origin;

	if (!place && name->cgroup && services->walked != services->sync) {
		services->walked = services->sync;
		cgroup_directory_free(&services->cgroups);
		place = cgroup_directory_find(&services->cgroups, name->cgroup, now);
	}
	if (place && place->owner[0])
		return xstrdup(place->owner);
	cgroup_path_parse(place ? place->path : "/", &origin);
	if (origin.container[0])
		return xstrdup(origin.container);
	if (!fnmatch("*.service", origin.unit, 0) && fnmatch("user@*", origin.unit, 0))
		return xstrdup(origin.unit);
	return xstrndup(name->program, sizeof(name->program));
}

static struct service *find(const struct services *services, const char *name, const char *address,
			    bool outgoing)
{
	for (size_t i = 0; i < services->count; i++) {
		const struct service_counts *counts = &services->all[i]->counts;

		if (counts->outgoing == outgoing && !strcmp(counts->address, address) &&
		    !strcmp(counts->name, name))
			return services->all[i];
	}
	return NULL;
}

/* Returns whether there is room now. The service that has been gone for longest gives way. */
static bool make_room(struct services *services, bool for_address)
{
	struct service **gone = NULL;
	size_t used = 0;

	for (struct service **at = services->all; at < services->all + services->count; at++) {
		if ((*at)->is_address != for_address)
			continue;
		used++;
		if (!(*at)->slots && !(*at)->episodes && (!gone || (*at)->bound < (*gone)->bound))
			gone = at;
	}
	if (used < MAX_SERVICES || !gone)
		return used < MAX_SERVICES;
	free_service(*gone);
	*gone = services->all[--services->count];
	return true;
}

static struct service *add(struct services *services, const char *name, const char *address,
			   const struct etap_service_name *about)
{
	struct service *service = xcalloc(1, sizeof(*service));
	char program[sizeof(about->program) + 1] = "";

	memcpy(program, about->program, sizeof(about->program));
	service->counts.name = xstrdup(name);
	snprintf(service->counts.address, SERVICE_ADDRESS_SIZE, "%s", address);
	service->counts.outgoing = about->side == ETAP_SIDE_CLIENT;
	service->is_address = about->side == ETAP_SIDE_ADDRESS;
	service->is_own = watch_is_own_program(program);
	service->rule = watch_rule_for(services->rules, name, program, address);
	GROW(services->all, services->capacity, services->count + 1);
	services->all[services->count++] = service;
	return service;
}

static struct service *service_for(struct services *services, const struct etap_service *seen,
				   uint64_t now)
{
	const struct etap_service_name *about = &seen->name;
	char *name = name_of(services, about, now), address[SERVICE_ADDRESS_SIZE];
	struct service *service = NULL;

	address_of(address, about);
	if (seen->slot != ETAP_OTHER_SERVICES)
		service = find(services, name, address, about->side == ETAP_SIDE_CLIENT);
	if (!service && seen->slot != ETAP_OTHER_SERVICES &&
	    make_room(services, about->side == ETAP_SIDE_ADDRESS))
		service = add(services, name, address, about);
	free(name);
	return service					     ?:
		       find(services, OTHER_NAME, "", false) ?:
		       add(services, OTHER_NAME, "", &(struct etap_service_name){ 0 });
}

static void unbind(struct service_slot *slot)
{
	if (slot->service)
		slot->service->slots--;
	*slot = (struct service_slot){ 0 };
}

static void add_counts(struct service_slot *slot, const struct etap_service *seen)
{
	struct service *service = slot->service;
	const struct etap_service *before = &slot->seen;

	for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; i++) {
		const uint32_t more = seen->buckets[i] - before->buckets[i];

		service->counts.buckets[i] += more;
		service->stretch[i] += more;
	}
	if (seen->total_ns > before->total_ns)
		service->counts.total_ns += seen->total_ns - before->total_ns;
	if (seen->name.side != ETAP_SIDE_ADDRESS)
		service->counts.slow += (uint32_t)(seen->late - before->late);
	service->counts.multiplexed += (uint32_t)(seen->multiplexed - before->multiplexed);
}

static int by_value(const void *left, const void *right)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* The median of its stretches' percentiles: a stall makes its own stretch slow, and no other. */
static uint64_t usual_percentile(struct service *service, uint64_t now)
{
	uint64_t sorted[SERVICE_STRETCHES];
	size_t count;

	service->stretch_began = service->stretch_began ?: now;
	if (now - service->stretch_began >= STRETCH_NS &&
	    buckets_count(service->stretch) >= STRETCH_REQUESTS) {
		service->percentiles[service->nr_percentiles++ % SERVICE_STRETCHES] =
			buckets_percentile(service->stretch, 99);
		memset(service->stretch, 0, sizeof(service->stretch));
		service->stretch_began = now;
	}
	if (service->nr_percentiles < ENOUGH_STRETCHES)
		return buckets_count(service->counts.buckets) < STRETCH_REQUESTS ?
			       0 :
			       2 * buckets_percentile(service->counts.buckets, 50);
	count = service->nr_percentiles < SERVICE_STRETCHES ? service->nr_percentiles :
							      SERVICE_STRETCHES;
	memcpy(sorted, service->percentiles, sizeof(sorted));
	qsort(sorted, count, sizeof(*sorted), by_value);
	return sorted[(count - 1) / 2];
}

static uint64_t threshold_of(const struct services *services, struct service *service, uint64_t now)
{
	uint64_t learnt;

	if (service->rule != OVER_AUTO)
		return service->rule;
	learnt = usual_percentile(service, now) * services->rules->factor;
	return learnt > services->rules->floor ? learnt : services->rules->floor;
}

/* An address has the threshold of its most patient server, and is ignored only if they all are. */
static void follow_servers(const struct services *services, struct service *address)
{
	uint64_t highest = 0;
	bool served = false;

	for (size_t i = 0; i < services->count; i++) {
		const struct service *server = services->all[i];

		if (server->is_address || server->counts.outgoing || !server->slots ||
		    strcmp(server->counts.address, address->counts.address) != 0)
			continue;
		served = true;
		if (server->counts.threshold != OVER_OFF && server->counts.threshold > highest)
			highest = server->counts.threshold;
	}
	if (served)
		address->counts.threshold = highest ?: OVER_OFF;
}

void services_update(struct services *services, const struct etap_service *seen, size_t count,
		     uint64_t now)
{
	services->sync++;
	for (const struct etap_service *at = seen; at < seen + count; at++) {
		struct service_slot *slot = &services->slots[at->slot % ETAP_MAX_SERVICES];

		if (!slot->service || slot->seen.serial != at->serial) {
			unbind(slot);
			slot->service = service_for(services, at, now);
			slot->service->slots++;
			slot->limit = services_first_limit(services);
		}
		slot->sync = slot->service->bound = services->sync;
		if (services->has_counted)
			add_counts(slot, at);
		slot->seen = *at;
	}
	services->has_counted = true;
	for (unsigned int i = 0; i < ETAP_MAX_SERVICES; i++)
		if (services->slots[i].service && services->slots[i].sync != services->sync)
			unbind(&services->slots[i]);
	for (size_t i = 0; i < services->count; i++)
		services->all[i]->counts.threshold = threshold_of(services, services->all[i], now);
	for (size_t i = 0; i < services->count; i++)
		if (services->all[i]->is_address)
			follow_servers(services, services->all[i]);
}

void services_forget_slots(struct services *services)
{
	services->has_counted = false;
	for (unsigned int i = 0; i < ETAP_MAX_SERVICES; i++)
		if (services->slots[i].service)
			unbind(&services->slots[i]);
}

uint64_t services_highest_threshold(const struct services *services)
{
	uint64_t highest = services_first_limit(services);

	for (size_t i = 0; i < services->count; i++) {
		const uint64_t threshold = services->all[i]->counts.threshold;

		if (services->all[i]->slots && threshold != OVER_OFF && threshold > highest)
			highest = threshold;
	}
	return highest;
}

struct service *services_of_request(const struct services *services,
				    const struct why_request *request)
{
	char address[SERVICE_ADDRESS_SIZE];
	const bool outgoing = service_address_of(address, request);
	const struct why_who *owner =
		outgoing || request->kind != WHY_EXCHANGE ? &request->client : &request->server;
	struct service *best = NULL;
	int best_fit = -1;

	for (unsigned int i = 0; i < ETAP_MAX_SERVICES; i++) {
		const struct service_slot *slot = &services->slots[i];
		const struct etap_service_name *name = &slot->seen.name;
		struct service *service = slot->service;
		int fit;

		if (!service || strcmp(service->counts.address, address) != 0 ||
		    (!service->is_address && service->counts.outgoing != outgoing))
			continue;
		fit = 1 + 2 * (name->cgroup == owner->cgroup) +
		      !strncmp(name->program, owner->program, sizeof(name->program));
		/* Another container, or another client, may use the same port. */
		if (service->is_address)
			fit = 0;
		else if (owner->key && name->cgroup != owner->cgroup)
			continue;
		if (fit > best_fit) {
			best_fit = fit;
			best = service;
		}
	}
	return best;
}

struct service *services_of_verdict(const struct services *services, const struct verdict *verdict)
{
	return find(services, verdict->service, verdict->address, verdict->outgoing);
}
