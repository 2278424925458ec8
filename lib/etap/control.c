// SPDX-License-Identifier: MIT
/* A handle on /dev/etap-ctl, with the event table mapped. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <etap/control.h>
#include <etap/pattern.h>

struct etap_control {
	int fd;
	const struct etap_tables *tables;
};

static int call(const struct etap_control *control, unsigned long command, void *arg)
{
	return ioctl(control->fd, command, arg) < 0 ? -errno : 0;
}

static int map_tables(struct etap_control *control)
{
	struct etap_ioc_info info = { .size = sizeof(info) };
	const int error = call(control, ETAP_IOC_GET_INFO, &info);

	if (error)
		return error;
	control->tables =
		mmap(NULL, info.tables_size, PROT_READ, MAP_SHARED, control->fd, ETAP_MAP_TABLES);
	return control->tables == MAP_FAILED ? -errno : 0;
}

int etap_control_open(struct etap_control **control)
{
	struct etap_control *const made = malloc(sizeof(*made));
	int error;

	*control = NULL;
	if (!made)
		return -ENOMEM;
	made->fd = open(ETAP_CONTROL_DEVICE, O_RDWR | O_CLOEXEC | O_LARGEFILE);
	if (made->fd < 0)
		error = errno == ENODEV || errno == ENXIO ? -ENOENT : -errno;
	else
		error = map_tables(made);
	if (!error) {
		*control = made;
		return 0;
	}
	if (made->fd >= 0)
		close(made->fd);
	free(made);
	return error;
}

void etap_control_close(struct etap_control *control)
{
	if (!control)
		return;
	munmap((void *)control->tables, control->tables->size);
	close(control->fd);
	free(control);
}

int etap_control_fd(const struct etap_control *control)
{
	return control->fd;
}

int etap_control_info(struct etap_control *control, struct etap_ioc_info *info)
{
	const uint32_t size = info->size;

	if (size < sizeof(struct etap_ioc_header))
		return -EINVAL;
	memset(info, 0, size);
	info->size = size;
	return call(control, ETAP_IOC_GET_INFO, info);
}

unsigned int etap_control_event_count(const struct etap_control *control)
{
	/* Pairs with the module's release store, made once the row is whole. */
	return __atomic_load_n(&control->tables->nr_events, __ATOMIC_ACQUIRE);
}

const struct etap_event_entry *etap_control_event(const struct etap_control *control,
						  unsigned int row)
{
	const char *const rows = (const char *)control->tables + control->tables->events_offset;

	if (row >= etap_control_event_count(control))
		return NULL;
	return (const struct etap_event_entry *)rows + row;
}

const struct etap_event_def *etap_control_definition(const struct etap_control *control,
						     const struct etap_event_entry *entry)
{
	return (const struct etap_event_def *)((const char *)control->tables + entry->def);
}

/* Lays the patterns back to back, and gives their size or a negative errno. */
static int pack_patterns(struct etap_wish *wish, char *packed)
{
	size_t used = 0;

	for (wish->failed = 0; wish->failed < wish->count; wish->failed++) {
		const char *const pattern = wish->patterns[wish->failed];
		size_t size;

		if (!pattern)
			return -EINVAL;
		size = strnlen(pattern, ETAP_PATTERN_SIZE) + 1;
		if (size > ETAP_PATTERN_SIZE)
			return -ENAMETOOLONG;
		memcpy(packed + used, pattern, size);
		used += size;
	}
	return (int)used;
}

int etap_control_wish(struct etap_control *control, struct etap_wish *wish)
{
	struct etap_ioc_trace_event request = { .size = sizeof(request) };
	char *packed;
	int result;

	if (wish->size != sizeof(*wish) || !wish->count || !wish->patterns)
		return -EINVAL;
	if (wish->count > ETAP_MAX_PATTERNS)
		return -E2BIG;
	packed = calloc(wish->count, ETAP_PATTERN_SIZE);
	if (!packed)
		return -ENOMEM;
	result = pack_patterns(wish, packed);
	if (result >= 0) {
		request.flags = wish->flags;
		request.mode = wish->mode;
		request.type = wish->type;
		request.patterns = (uintptr_t)packed;
		request.patterns_size = (uint32_t)result;
		request.count = wish->count;
		result = call(control, ETAP_IOC_TRACE_EVENT, &request);
		wish->matched = request.matched;
		wish->failed = request.failed;
	}
	free(packed);
	return result;
}

int etap_control_resize(struct etap_control *control, uint64_t bytes, unsigned int flags)
{
	struct etap_ioc_resize request = { .size = sizeof(request),
					   .flags = flags,
					   .bytes = bytes };

	return call(control, ETAP_IOC_RESIZE, &request);
}
