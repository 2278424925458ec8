// SPDX-License-Identifier: MIT
/* Recognises the folders that container runtimes, the kubelet and systemd make. */
#include "trace/cgroups/path.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
#define LXC_PREFIX "lxc.payload."

static size_t length_without(const char *name, const char *suffix)
{
	const size_t length = strlen(name), cut = strlen(suffix);

	return length > cut && !strcmp(name + length - cut, suffix) ? length - cut : length;
}

static void set_container(struct cgroup_origin *origin, const char *id, const char *name,
			  int length)
{
	snprintf(origin->container_id, sizeof(origin->container_id), "%.*s", CONTAINER_ID_LENGTH,
		 id);
	snprintf(origin->container, sizeof(origin->container), "%.*s", length, name);
}

/*
 * ID alone, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. Podman and CRI-O give each container's
 * monitor, conmon, a folder with the same id.
 */
static bool take_container_id(const char *name, struct cgroup_origin *origin)
{
	const size_t length = length_without(name, ".scope");
	const char *id;

	if (length < CONTAINER_ID_LENGTH || strstr(name, "-conmon-"))
		return false;
	id = name + length - CONTAINER_ID_LENGTH;
	if (strspn(id, HEX_DIGITS) != CONTAINER_ID_LENGTH || (id > name && !strchr("-:", id[-1])))
		return false;
	set_container(origin, id, id, CONTAINER_SHORT_ID_LENGTH);
	return true;
}

/* lxc.payload.NAME; before LXC 4, lxc.payload/NAME or lxc/NAME. */
static bool take_lxc_name(const char *name, const char *above, struct cgroup_origin *origin)
{
	if (!fnmatch(LXC_PREFIX "?*", name, 0))
		name += strlen(LXC_PREFIX);
	else if (strcmp(above, "lxc.payload") != 0 && strcmp(above, "lxc") != 0)
		return false;
	set_container(origin, "", name, NAME_MAX);
	return true;
}

/* podUID, or under systemd kubepods-CLASS-podUID.slice. A static pod's UID has no dashes. */
static bool take_pod_uid(const char *name, struct cgroup_origin *origin)
{
	const char *dashed = strstr(name, "-pod");
	const char *uid = dashed ? dashed + 1 : name;
	size_t length;

	if (strncmp(uid, "pod", 3) != 0)
		return false;
	uid += 3;
	length = strspn(uid, HEX_DIGITS "-_");
	if (length != POD_UID_LENGTH && length != POD_UID_LENGTH - 4)
		return false;
	for (size_t i = 0; i < length; i++)
		origin->pod_uid[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
	origin->pod_uid[length] = '\0';
	return true;
}

/* The kinds of unit that hold processes. A slice only holds other units. */
static bool is_unit(const char *name)
{
	return !fnmatch("?*.@(service|scope|socket|mount|swap)", name, FNM_EXTMATCH);
}

static void take_folder(const char *name, const char *above, struct cgroup_origin *origin)
{
	if (take_pod_uid(name, origin))
		set_container(origin, "", "", 0);
	if (take_container_id(name, origin) || take_lxc_name(name, above, origin))
		return;
	if (origin->container[0])
		return;
	if (is_unit(name))
		snprintf(origin->unit, sizeof(origin->unit), "%s", name);
	else if (!strcmp(above, "user.slice") && !fnmatch("user-[0-9]*.slice", name, 0))
		origin->uid = (uint32_t)strtoul(name + strlen("user-"), NULL, 10);
}

void cgroup_path_parse(const char *path, struct cgroup_origin *origin)
{
	char name[NAME_MAX + 1] = "", above[NAME_MAX + 1];

	memset(origin, 0, sizeof(*origin));
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		const size_t length = strcspn(path, "/");

		memcpy(above, name, sizeof(above));
		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		take_folder(name, above, origin);
		path += length;
	}
}

char *cgroup_path_tidy(const char *text)
{
	static const char mount[] = "/sys/fs/cgroup", of_proc[] = "0::";
	char *path = malloc(strlen(text) + 2), *end = path;

	if (!path)
		return NULL;
	if (cgroup_path_within(text, mount))
		text += strlen(mount);
	else if (!strncmp(text, of_proc, strlen(of_proc)))
		text += strlen(of_proc);
	for (text += strspn(text, "/"); *text; text += strspn(text, "/")) {
		const size_t length = strcspn(text, "/");

		*end++ = '/';
		end = mempcpy(end, text, length);
		text += length;
	}
	if (end == path)
		*end++ = '/';
	*end = '\0';
	return path;
}

bool cgroup_path_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	while (length && folder[length - 1] == '/')
		length--;
	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}
