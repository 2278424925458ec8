// SPDX-License-Identifier: MIT
/* Says why --cgroup or --container kept nothing, and what the trace does have. */
#include "capture/source/cgroups.h"

#include <etap/cgroup.h>

#include "trace/cgroup.h"
#include "trace/cgroups/path.h"
#include "util/cli.h"
#include "util/out.h"
#include "util/xtable.h"

#define MOST_LISTED 12

struct search {
	struct trace *trace;
	const char *path, *name; /* one of the two */
	bool any_cgroup;
	struct intern others; /* what could have been asked for */
};

/* Returns 1 at the cgroup that was asked for. */
static int look(void *context, const struct trace_name *name)
{
	struct search *search = context;
	const struct trace_cgroup *cgroup =
		name->kind == ETAP_NAME_CGROUP ? trace_cgroup(search->trace, name->key) : NULL;
	const char *other;

	if (!cgroup)
		return 0;
	search->any_cgroup = true;
	if (search->path) {
		if (cgroup_path_within(cgroup->path, search->path))
			return 1;
		other = cgroup->parent && !cgroup->parent->parent ? cgroup->path : NULL;
	} else {
		if (trace_cgroup_is_called(cgroup, search->name))
			return 1;
		other = cgroup->pod ?: cgroup->container;
	}
	if (other)
		xintern(&search->others, other, strlen(other));
	return 0;
}

static void warn_if_absent(struct search search)
{
	const bool absent = !trace_each_name(search.trace, look, &search);
	struct out list;

	out_memory(&list);
	for (uint32_t id = 1; id <= search.others.count && id <= MOST_LISTED; id++)
		out_printf(&list, "%s%s", id == 1 ? "; there are " : ", ",
			   (const char *)intern_key(&search.others, id));
	if (search.others.count > MOST_LISTED)
		out_printf(&list, " and %u more", search.others.count - MOST_LISTED);
	if (!search.any_cgroup)
		cli_warn(
			"no cgroups were recorded; that needs the module, of this version or later");
	else if (absent && search.path)
		cli_warn("no thread was in the cgroup '%s'%s", search.path, out_string(&list));
	else if (absent)
		cli_warn("no container, pod or unit is called '%s'%s", search.name,
			 out_string(&list));
	out_close(&list);
	intern_free(&search.others);
}

void source_warn_of_cgroups(const struct source *source)
{
	struct trace *trace = source->trace;

	for (unsigned int i = 0; i < source->cgroups.count; i++)
		warn_if_absent((struct search){ .trace = trace, .path = source->cgroups.list[i] });
	for (unsigned int i = 0; i < source->containers.count; i++)
		warn_if_absent(
			(struct search){ .trace = trace, .name = source->containers.list[i] });
}
