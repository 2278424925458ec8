// SPDX-License-Identifier: MIT
/* Reads the JSON files of runtimes, the kubelet's log folders, and conmon's command line. */
#include "trace/cgroups/runtimes.h"

#include <fcntl.h>
#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Podman's list takes about a kilobyte for each container. */
#define MAX_FILE (64 << 20)
/* Files of /proc give no size. conmon's command line is about two kilobytes. */
#define PROC_FILE_ROOM 16384
/* A key is "UID:ID" for what a process claims of itself, and else the bare id. */
#define KEY_SIZE (CONTAINER_ID_LENGTH + 16)

enum list {
	KUBERNETES_CONTAINERS,
	KUBERNETES_PODS,
	PODMAN_STORAGE,
	CONMON_PROCESSES,
};

static void remember(struct runtimes *runtimes, const char *id, const char *container,
		     const char *pod, const char *pod_namespace)
{
	char texts[3 * (NAME_MAX + 1)];
	const int size = snprintf(texts, sizeof(texts), "%.*s%c%.*s%c%.*s", NAME_MAX, container, 0,
				  NAME_MAX, pod, 0, NAME_MAX, pod_namespace);
	const uint32_t key = intern_string(&runtimes->ids, id);

	if (key)
		*intern_value(&runtimes->ids, key) = intern_add(&runtimes->texts, texts, size);
}

/* Fills in those of @names that are still empty. */
static bool recall(const struct runtimes *runtimes, const char *id, struct container_names *names)
{
	char *const members[] = { names->container, names->pod, names->pod_namespace };
	const uint32_t key = intern_find(&runtimes->ids, id, strlen(id));
	const uint32_t entry = key ? *intern_value(&runtimes->ids, key) : 0;
	const char *text;

	if (!entry)
		return false;
	text = intern_key(&runtimes->texts, entry);
	for (size_t i = 0; i < sizeof(members) / sizeof(members[0]); i++) {
		if (!members[i][0])
			snprintf(members[i], NAME_MAX + 1, "%s", text);
		text += strlen(text) + 1;
	}
	return true;
}

/* A regular file's bytes and a NUL, to be freed; or NULL. */
static char *read_file(const char *path, size_t *size, uint32_t *owner)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	char *text = NULL;
	ssize_t got = 0;
	size_t room;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size <= MAX_FILE) {
		room = status.st_size ?: PROC_FILE_ROOM;
		text = calloc(1, room + 1);
		got = text ? read(fd, text, room) : 0;
		*owner = status.st_uid;
	}
	close(fd);
	*size = got > 0 ? got : 0;
	return text;
}

static const char *column(sqlite3_stmt *row, int number)
{
	return (const char *)sqlite3_column_text(row, number) ?: "";
}

/*
 * Runs @query on the JSON in a file, as ?1. Each row that it gives is a key, a container's name, and
 * perhaps its pod and namespace.
 */
static void remember_from_json(struct runtimes *runtimes, const char *path, const char *query)
{
	sqlite3_stmt *rows = NULL;
	sqlite3 *sqlite = NULL;
	uint32_t owner;
	size_t size;
	char *json = read_file(path, &size, &owner);

	if (json && sqlite3_open(":memory:", &sqlite) == SQLITE_OK &&
	    sqlite3_prepare_v2(sqlite, query, -1, &rows, NULL) == SQLITE_OK)
		sqlite3_bind_text(rows, 1, json, (int)size, SQLITE_STATIC);
	while (rows && sqlite3_step(rows) == SQLITE_ROW) {
		const char *name = column(rows, 1), *pod = column(rows, 2);

		if (*name || *pod)
			remember(runtimes, column(rows, 0), name, pod, column(rows, 3));
	}
	sqlite3_finalize(rows);
	sqlite3_close(sqlite);
	free(json);
}

/* POD_NAMESPACE_CONTAINER-ID.log. None of the three names may hold an underscore. */
static void take_kubernetes_container(struct runtimes *runtimes, char *path)
{
	char *rest = strrchr(path, '/') + 1, *id;
	const char *pod = strsep(&rest, "_");
	const char *pod_namespace = strsep(&rest, "_");

	id = rest ? strrchr(rest, '-') : NULL;
	if (!id)
		return;
	*id++ = '\0';
	id[strcspn(id, ".")] = '\0';
	remember(runtimes, id, rest, pod, pod_namespace);
}

/* NAMESPACE_POD_UID */
static void take_kubernetes_pod(struct runtimes *runtimes, char *path)
{
	char *rest = strrchr(path, '/') + 1;
	const char *pod_namespace = strsep(&rest, "_");
	const char *pod = strsep(&rest, "_");

	if (rest)
		remember(runtimes, rest, "", pod, pod_namespace);
}

static void take_podman_storage(struct runtimes *runtimes, char *path)
{
	remember_from_json(runtimes, path,
			   "SELECT json_extract(value, '$.id'), json_extract(value, '$.names[0]') "
			   "FROM json_each(?1)");
}

/*
 * Podman starts "conmon ... -c ID ... -n NAME" beside each container. That also finds those of
 * users, of other storage folders, and of --rootfs, which are in no list that can be read.
 */
static void take_conmon(struct runtimes *runtimes, char *path)
{
	const char *id = NULL, *name = NULL;
	char key[KEY_SIZE];
	uint32_t owner;
	size_t size;
	char *words = read_file(path, &size, &owner);

	if (!words || strcmp(basename(words), "conmon") != 0) {
		free(words);
		return;
	}
	for (const char *word = words; word < words + size;) {
		const char *next = word + strlen(word) + 1;

		if (next < words + size && !id && !strcmp(word, "-c"))
			id = next;
		if (next < words + size && !name && !strcmp(word, "-n"))
			name = next;
		word = next;
	}
	if (id && name) {
		snprintf(key, sizeof(key), "%u:%s", owner, id);
		remember(runtimes, key, name, "", "");
	}
	free(words);
}

static const struct {
	const char *pattern;
	void (*take)(struct runtimes *runtimes, char *path);
} lists[] = {
	[KUBERNETES_CONTAINERS] = { "/var/log/containers/*.log", take_kubernetes_container },
	[KUBERNETES_PODS] = { "/var/log/pods/*", take_kubernetes_pod },
	[PODMAN_STORAGE] = { "/var/lib/containers/storage/*-containers/*containers.json",
			     take_podman_storage },
	[CONMON_PROCESSES] = { "/proc/[0-9]*/cmdline", take_conmon },
};

static bool find_in(struct runtimes *runtimes, enum list list, const char *key,
		    struct container_names *names)
{
	char pattern[PATH_MAX];
	glob_t found = { 0 };

	if (!(runtimes->lists_read & 1U << list)) {
		runtimes->lists_read |= 1U << list;
		snprintf(pattern, sizeof(pattern), "%s%s", runtimes->root ?: "",
			 lists[list].pattern);
		glob(pattern, GLOB_NOSORT, NULL, &found);
	}
	for (size_t i = 0; i < found.gl_pathc; i++)
		lists[list].take(runtimes, found.gl_pathv[i]);
	globfree(&found);
	return recall(runtimes, key, names);
}

/* Docker keeps a file for each container, in a folder that its settings may have moved. */
static bool find_in_docker(struct runtimes *runtimes, const char *id, struct container_names *names)
{
	const char *root = runtimes->root ?: "";
	struct container_names folder = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/etc/docker/daemon.json", root);
	remember_from_json(runtimes, path,
			   "SELECT 'data-root', json_extract(?1, '$.\"data-root\"')");
	recall(runtimes, "data-root", &folder);
	snprintf(path, sizeof(path), "%s%s/containers/%s/config.v2.json", root,
		 folder.container[0] ? folder.container : "/var/lib/docker", id);
	remember_from_json(
		runtimes, path,
		"SELECT json_extract(?1, '$.ID'), ltrim(json_extract(?1, '$.Name'), '/')");
	return recall(runtimes, id, names);
}

/*
 * containerd writes each container's OCI bundle before it starts it, in a folder for each of its own
 * namespaces. Its clients put their names in the annotations. k3s and RKE2 run one of their own.
 */
static bool find_in_containerd(struct runtimes *runtimes, const char *id,
			       struct container_names *names)
{
	char pattern[PATH_MAX], query[512];
	glob_t found = { 0 };

	snprintf(pattern, sizeof(pattern),
		 "%s/run/{,k3s/}containerd/io.containerd.runtime.v2.task/*/%s/config.json",
		 runtimes->root ?: "", id);
	sqlite3_snprintf(
		sizeof(query), query,
		"SELECT %Q, coalesce(json_extract(notes, '$.\"io.kubernetes.cri.container-name\"'), "
		"json_extract(notes, '$.\"nerdctl/name\"')), "
		"json_extract(notes, '$.\"io.kubernetes.cri.sandbox-name\"'), "
		"json_extract(notes, '$.\"io.kubernetes.cri.sandbox-namespace\"') "
		"FROM (SELECT json_extract(?1, '$.annotations') AS notes)",
		id);
	if (!glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found))
		remember_from_json(runtimes, found.gl_pathv[0], query);
	globfree(&found);
	return recall(runtimes, id, names);
}

static bool find_container(struct runtimes *runtimes, const struct cgroup_origin *origin,
			   struct container_names *names)
{
	const char *id = origin->container_id;
	char claim[KEY_SIZE];

	if (find_in_containerd(runtimes, id, names))
		return true;
	/* The kubelet's name is the one that people know; a runtime's own is made of it. */
	if (origin->pod_uid[0])
		return find_in(runtimes, KUBERNETES_CONTAINERS, id, names);
	if (find_in_docker(runtimes, id, names))
		return true;
	if (find_in(runtimes, PODMAN_STORAGE, id, names))
		return true;
	/* Anybody can call a program conmon, so believe only that of the container's own user. */
	snprintf(claim, sizeof(claim), "%u:%s", origin->uid, id);
	return find_in(runtimes, CONMON_PROCESSES, claim, names);
}

bool runtimes_find(struct runtimes *runtimes, const struct cgroup_origin *origin,
		   struct container_names *names)
{
	bool found = true;

	memset(names, 0, sizeof(*names));
	if (origin->container_id[0])
		found = find_container(runtimes, origin, names);
	if (origin->pod_uid[0] && !names->pod[0])
		found &= find_in(runtimes, KUBERNETES_PODS, origin->pod_uid, names);
	return found;
}

void runtimes_forget(struct runtimes *runtimes)
{
	intern_free(&runtimes->ids);
	intern_free(&runtimes->texts);
	*runtimes = (struct runtimes){ .root = runtimes->root };
}
