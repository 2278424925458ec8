// SPDX-License-Identifier: MIT
/* Starts a sampler, and explains a refusal or a narrowed view. */
#include "profile/sampling.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/descriptors.h"

/* With the call allowed, these arguments give EINVAL. */
static bool is_openat2_refused(void)
{
	return syscall(SYS_openat2, -1, NULL, NULL, 0) && errno != EINVAL;
}

struct sampler *sampling_start(const struct sampler_options *options, struct sym_cache *cache)
{
	const struct sampler_scope *scope;
	struct sampler *sampler = NULL;
	int error;

	/* Each image is an open file, and so is each thread that is sampled by itself. */
	allow_all_descriptors();
	error = sampler_open(&sampler, options, cache);
	if (error == -EACCES)
		cli_error(
			"cannot sample: permission denied; run as root, or allow users to profile "
			"their own processes with `sysctl kernel.perf_event_paranoid=2`");
	else if (error == -ENOMEM)
		cli_error("cannot sample: no locked memory is left for the buffers; end other "
			  "profilers, or raise `ulimit -l`");
	else if (error)
		cli_error("cannot sample: perf_event_open: %s; the kernel must have "
			  "CONFIG_PERF_EVENTS, and a container must allow the call",
			  strerror(-error));
	if (error)
		return NULL;
	scope = sampler_scope(sampler);
	if (!scope->machine)
		cli_warn("sampling only your own processes%s; for the whole machine, run as root",
			 scope->kernel ? "" : ", and not the kernel");
	if (scope->kernel && !scope->kernel_names)
		cli_warn("kernel functions will have no names, as /proc/kallsyms hides their "
			 "addresses; run as root, or lower kernel.kptr_restrict");
	if (is_openat2_refused())
		cli_warn("code in JITs and containers will have no names, as openat2() is refused; "
			 "under systemd, set RestrictSUIDSGID=no");
	return sampler;
}

char *sampling_take_warning(const struct sampler *sampler)
{
	static bool warned;

	if (warned || !sampler_unsampled_threads(sampler))
		return NULL;
	warned = true;
	return xasprintf(
		"%zu threads are not sampled, as each needs an open file for each CPU, and "
		"their time counts as lost; raise `ulimit -Hn`, or run as root",
		sampler_unsampled_threads(sampler));
}
