// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeps each reason as a line of /sys/module/etap/parameters/failures, and logs it. */
#include "failure.h"

#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/printk.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#define LINE_SIZE 160
#define OVERFLOW "there are more failures; dmesg has them\n"

static DEFINE_MUTEX(failures_lock);
/* A file in sysfs holds one page, and this is the smallest. */
static char lines[4096 - sizeof(OVERFLOW)];
static bool overflowed;

int etap_failure(const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line) - 1, format, arguments);
	va_end(arguments);
	strlcat(line, "\n", sizeof(line));

	mutex_lock(&failures_lock);
	if (!strstr(lines, line)) {
		pr_notice("etap: %s", line);
		if (strlen(lines) + strlen(line) < sizeof(lines))
			strlcat(lines, line, sizeof(lines));
		else
			overflowed = true;
	}
	mutex_unlock(&failures_lock);
	return -EOPNOTSUPP;
}

static int show_failures(char *page, const struct kernel_param *parameter)
{
	int length;

	mutex_lock(&failures_lock);
	length = sysfs_emit(page, "%s%s", lines, overflowed ? OVERFLOW : "");
	mutex_unlock(&failures_lock);
	return length;
}

static int refuse_setting(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops read_only = { .set = refuse_setting, .get = show_failures };

module_param_cb(failures, &read_only, NULL, 0444);
MODULE_PARM_DESC(failures, "Read only: why hooks could not be attached, a line for each");
