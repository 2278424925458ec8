// SPDX-License-Identifier: MIT
/* Works out why the module cannot be used, and what to do about it. */
#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/doctor/diagnose.h"

#define SAY(text, ...) snprintf(text, sizeof(text), __VA_ARGS__)
#define MODULES "/lib/modules/"

bool read_setting(const char *path, char *line, size_t size)
{
	FILE *file = fopen(path, "re");
	bool found = file && fgets(line, size, file);

	if (file)
		fclose(file);
	line[found ? strcspn(line, "\n") : 0] = '\0';
	return found;
}

static bool setting_is(const char *path, const char *start)
{
	char line[128];

	return read_setting(path, line, sizeof(line)) && !strncmp(line, start, strlen(start));
}

static bool signatures_required(void)
{
	char line[128];

	return setting_is("/sys/module/module/parameters/sig_enforce", "Y") ||
	       (read_setting("/sys/kernel/security/lockdown", line, sizeof(line)) &&
		!strstr(line, "[none]"));
}

/* The best etap.ko that was found: one for the running kernel, else any. */
struct module_file {
	char release[sizeof(((struct utsname *)0)->release)]; /* empty if there is none */
	char path[PATH_MAX]; /* empty for one that modprobe finds */
};

static void find_installed(struct module_file *found, const char *running)
{
	glob_t matches;

	if (glob(MODULES "*/{updates/dkms,updates,extra}/etap.ko*", GLOB_BRACE, NULL, &matches))
		return;
	for (size_t i = 0; i < matches.gl_pathc && strcmp(found->release, running); i++) {
		const char *release = matches.gl_pathv[i] + strlen(MODULES);

		SAY(found->release, "%.*s", (int)strcspn(release, "/"), release);
	}
	globfree(&matches);
}

/* `make modules` leaves etap.ko two folders above build/bin. */
static void find_in_checkout(struct module_file *found, const char *running)
{
	char path[PATH_MAX], *text = NULL, *end;
	size_t room = 0;
	FILE *file;

	if (!realpath("/proc/self/exe", path) || !(end = strrchr(path, '/')) || end - path < 10 ||
	    strncmp(end -= 10, "/build/bin/", 11))
		return;
	memcpy(end, "/etap.ko", sizeof("/etap.ko"));
	file = fopen(path, "re");
	if (!file)
		return;
	while (getdelim(&text, &room, '\0', file) > 0) {
		if (strncmp(text, "vermagic=", 9))
			continue;
		text[strcspn(text, " ")] = '\0';
		if (!found->release[0] || !strcmp(text + 9, running)) {
			SAY(found->release, "%s", text + 9);
			SAY(found->path, "%s", path);
		}
		break;
	}
	free(text);
	fclose(file);
}

static void diagnose_unloaded(struct diagnosis *d)
{
	struct module_file file = { 0 };
	struct utsname system;
	char headers[128];

	uname(&system);
	find_installed(&file, system.release);
	if (strcmp(file.release, system.release))
		find_in_checkout(&file, system.release);
	SAY(headers, MODULES "%s/build/Makefile", system.release);

	if (access("/proc/modules", F_OK) || setting_is("/proc/sys/kernel/modules_disabled", "1")) {
		SAY(d->cause, "the etap module is not loaded, and this kernel loads no modules");
		SAY(d->remedy, "%s",
		    access("/proc/modules", F_OK) ?
			    "use a kernel that does, or try ETAP in a guest with 'make shell'" :
			    "list etap in /etc/modules-load.d and reboot (kernel.modules_disabled is set)");
	} else if (strcmp(file.release, system.release)) {
		if (file.release[0])
			SAY(d->cause,
			    "the etap module is built for another kernel, %s, and this is %s",
			    file.release, system.release);
		else
			SAY(d->cause, "the etap module is not installed");
		SAY(d->remedy, "%s%s%s%s; then 'modprobe etap' as root",
		    access(headers, F_OK) ? "install linux-headers-" : "",
		    access(headers, F_OK) ? system.release : "",
		    access(headers, F_OK) ? ", then " : "",
		    file.release[0] && !file.path[0] ?
			    "run 'dpkg-reconfigure etap-dkms', or 'make modules_install' in the source" :
			    "install etap-dkms, or run 'make modules_install' in the source");
	} else if (signatures_required()) {
		SAY(d->cause,
		    "the etap module is not loaded, and this kernel takes only modules signed "
		    "with a key that it knows (Secure Boot)");
		SAY(d->remedy, "if 'modprobe etap' is refused, enrol DKMS's key with "
			       "'mokutil --import /var/lib/dkms/mok.pub' and reboot");
	} else {
		SAY(d->cause, "the etap module is not loaded");
		if (file.path[0])
			SAY(d->remedy, "run 'insmod %.400s' as root", file.path);
		else
			SAY(d->remedy, "run 'modprobe etap' as root");
	}
}

static bool listed_in(const struct group *group)
{
	const struct passwd *user = getpwuid(geteuid());

	for (char **member = group->gr_mem; user && *member; member++)
		if (!strcmp(*member, user->pw_name))
			return true;
	return false;
}

static void diagnose_rights(struct diagnosis *d, const char *device)
{
	const struct group *group = getgrnam("etap");
	struct stat node;

	SAY(d->cause, "%s: permission denied", device);
	if (!geteuid())
		SAY(d->remedy, "allow the device in this container, service or security policy");
	else if (!group || stat(device, &node) || node.st_gid != group->gr_gid)
		SAY(d->remedy,
		    "run as root, or install the udev rule 60-etap.rules and join the group etap");
	else if (listed_in(group) && !group_member(group->gr_gid))
		SAY(d->remedy,
		    "you joined the group etap after logging in: log in again, or run 'newgrp etap'");
	else
		SAY(d->remedy, "run as root or join the group etap");
}

void diagnose_module(struct diagnosis *d, const char *device, int error)
{
	switch (abs(error)) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		if (access("/sys/module/etap", F_OK)) {
			diagnose_unloaded(d);
			break;
		}
		SAY(d->cause, "the etap module is loaded, but %s is missing or stale", device);
		SAY(d->remedy, "in a container, pass the device in (--device %s)", device);
		break;
	case EACCES:
	case EPERM:
		diagnose_rights(d, device);
		break;
	case ESHUTDOWN:
		SAY(d->cause, "ETAP is switched off");
		SAY(d->remedy, "'etap on' turns it on again");
		break;
	case EPROTO:
	case ENOTTY:
		SAY(d->cause, "the loaded etap module is of another release than these tools");
		SAY(d->remedy, "install both from one release, then 'rmmod etap && modprobe etap'");
		break;
	default:
		SAY(d->cause, "%s: %s", device, strerror(abs(error)));
		SAY(d->remedy, "'dmesg' may say more");
	}
}
