// SPDX-License-Identifier: MIT
/* Cgroups' paths as the runtimes make them, the files that name containers, and bad trees. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <etap/cgroup.h>

#include "trace/cgroup.h"
#include "trace/cgroups/runtimes.h"
#include "trace/writer.h"
#include "unit.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "3f1a2b4c-1111-4222-8333-abcdefabcdef"
#define SYSTEMD_POD                                 \
	"/kubepods.slice/kubepods-burstable.slice/" \
	"kubepods-burstable-pod3f1a2b4c_1111_4222_8333_abcdefabcdef.slice"
#define ROOTLESS "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope"

TEST(paths_tell_their_container_pod_and_unit)
{
	static const struct {
		const char *path, *container, *pod_uid, *unit;
	} cases[] = {
		{ "/", "", "", "" },
		{ "/system.slice", "", "", "" },
		{ "/system.slice/nginx.service", "", "", "nginx.service" },
		{ "/system.slice/systemd-udevd.service/udev", "", "", "systemd-udevd.service" },
		{ "/system.slice/docker-" ID ".scope", SHORT, "", "" },
		{ "/docker/" ID "/system.slice/cron.service", SHORT, "", "" },
		{ "/machine.slice/libpod-" ID ".scope/container", SHORT, "", "" },
		{ "/libpod_parent/libpod-" ID, SHORT, "", "" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "", "",
		  "libpod-conmon-" ID ".scope" },
		{ ROOTLESS, SHORT, "", "user@1000.service" },
		{ SYSTEMD_POD, "", UID, "" },
		{ SYSTEMD_POD "/cri-containerd-" ID ".scope", SHORT, UID, "" },
		{ SYSTEMD_POD "/crio-" ID ".scope", SHORT, UID, "" },
		{ "/kubepods/besteffort/pod" UID "/" ID, SHORT, UID, "" },
		{ "/system.slice/containerd.service/kubepods-pod" UID ".slice:cri-containerd:" ID,
		  SHORT, UID, "containerd.service" },
		{ "/lxc.payload.web/init.scope", "web", "", "" },
		{ "/lxc.monitor.web", "", "", "" },
		{ "/lxc/101/ns", "101", "", "" },
		{ "/lxc.payload.web/system.slice/docker-" ID ".scope", SHORT, "", "" },
		{ "/jobs/0" ID, "", "", "" },
		{ "/podcast/pod-1", "", "", "" },
	};
	struct cgroup_origin origin;

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		cgroup_path_parse(cases[i].path, &origin);
		ck_assert_str_eq(origin.container, cases[i].container);
		ck_assert_str_eq(origin.pod_uid, cases[i].pod_uid);
		ck_assert_str_eq(origin.unit, cases[i].unit);
		ck_assert_str_eq(origin.container_id, strcmp(origin.container, SHORT) ? "" : ID);
	}
}

TEST(paths_are_taken_as_people_paste_them)
{
	static const char *const forms[] = { "/a/b", "a/b", "/a//b/", "0::/a/b",
					     "/sys/fs/cgroup/a/b/" };
	char *path;

	for (size_t i = 0; i < sizeof(forms) / sizeof(forms[0]); i++) {
		path = cgroup_path_tidy(forms[i]);
		ck_assert_str_eq(path, "/a/b");
		free(path);
	}
	path = cgroup_path_tidy("/sys/fs/cgroup");
	ck_assert_str_eq(path, "/");
	free(path);
	ck_assert(cgroup_path_within("/a/b", "/a") && cgroup_path_within("/a", "/"));
	ck_assert(!cgroup_path_within("/ab", "/a") && !cgroup_path_within("/a", "/a/b"));
}

/* Runs @setup in an empty folder, which then stands for the machine's root. */
static void expect_names(const char *setup, const char *path, const char *expected)
{
	char root[] = "root-XXXXXX", text[1024];
	struct runtimes runtimes = { .root = mkdtemp(root) };
	struct container_names names;
	struct cgroup_origin origin;

	snprintf(text, sizeof(text), "cd %s; put() { install -D /dev/stdin \"$1\"; }; %s", root,
		 setup);
	ck_assert_int_eq(system(text), 0); /* NOLINT(cert-env33-c) */
	cgroup_path_parse(path, &origin);
	origin.uid = origin.uid ? getuid() + 1 : getuid();
	runtimes_find(&runtimes, &origin, &names);
	snprintf(text, sizeof(text), "%s,%s,%s", names.container, names.pod, names.pod_namespace);
	ck_assert_str_eq(text, expected);
	runtimes_forget(&runtimes);
}

TEST(names_come_from_the_files_of_runtimes)
{
	static const char conmon[] =
		"printf '%s\\0' /usr/bin/conmon -c " ID " -n cache | put proc/7/cmdline";

	expect_names("echo | put var/log/containers/web-5d9_shop_side-car-" ID ".log",
		     SYSTEMD_POD "/crio-" ID ".scope", "side-car,web-5d9,shop");
	expect_names("mkdir -p var/log/pods/shop_web-5d9_" UID, SYSTEMD_POD "/crio-" ID ".scope",
		     ",web-5d9,shop");
	expect_names("echo '{\"Config\":{\"Name\":\"no\"},\"ID\":\"" ID "\",\"Name\":\"/db\"}' |"
		     "put var/lib/docker/containers/" ID "/config.v2.json",
		     "/docker/" ID, "db,,");
	expect_names("echo '{\"data-root\": \"/big\"}' | put etc/docker/daemon.json;"
		     "echo '{\"ID\":\"" ID "\",\"Name\":\"/db\"}' |"
		     "put big/containers/" ID "/config.v2.json",
		     "/docker/" ID, "db,,");
	expect_names("echo '[{\"id\":\"1\",\"names\":[\"no\"]},{\"id\":\"" ID
		     "\",\"names\":[\"api\"]}]' |"
		     "put var/lib/containers/storage/overlay-containers/volatile-containers.json",
		     "/libpod-" ID, "api,,");
	expect_names(
		"echo '[{\"id\":' | put var/lib/containers/storage/vfs-containers/containers.json",
		"/libpod-" ID, ",,");
	expect_names("echo '{\"annotations\":{\"nerdctl/name\":\"api\"}}' |"
		     "put run/containerd/io.containerd.runtime.v2.task/default/" ID "/config.json",
		     "/default/" ID, "api,,");
	expect_names("echo '{\"annotations\":{\"io.kubernetes.cri.container-name\":\"app\","
		     "\"io.kubernetes.cri.sandbox-name\":\"web-5d9\","
		     "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}' |"
		     "put run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/" ID
		     "/config.json",
		     SYSTEMD_POD "/cri-containerd-" ID ".scope", "app,web-5d9,shop");
	expect_names(conmon, "/libpod-" ID, "cache,,");
	/* This one is another user's. */
	expect_names(conmon, ROOTLESS, ",,");
}

#define CGROUPS 40

/* Parents are random, so some chains end in a ring or in a cgroup that has no name. */
TEST(any_tree_gives_whole_paths_or_none)
{
	for (int round = 0; round < 50; round++) {
		const int fd = memfd_create("recording", 0);
		uint64_t parents[CGROUPS + 1] = { 0 };
		struct trace_writer *writer;
		struct trace *trace;

		ck_assert_int_eq(trace_writer_open(&writer, fd, NULL), 0);
		for (uint64_t id = 1; id < CGROUPS; id++) {
			struct etap_cgroup_name name = { 0 };

			if (id > 1) {
				name.parent = 1 + unit_random() % (id % 4 ? id - 1 : CGROUPS);
				snprintf(name.name, sizeof(name.name), "%d", (int)id);
			}
			parents[id] = name.parent;
			trace_writer_name(writer, &(struct trace_name){ .kind = ETAP_NAME_CGROUP,
									.key = id,
									.size = sizeof(name),
									.data = &name });
		}
		ck_assert_int_eq(trace_writer_close(writer), 0);
		lseek(fd, 0, SEEK_SET);
		ck_assert_int_eq(trace_open_fd(&trace, fd), 0);
		for (uint64_t id = CGROUPS; id > 1; id--) {
			const struct trace_cgroup *cgroup = trace_cgroup(trace, id);
			char path[4 * CGROUPS] = "", above[sizeof(path) + 16];
			uint64_t at = id;

			for (int steps = 0; at > 1 && steps < CGROUPS; steps++, at = parents[at]) {
				snprintf(above, sizeof(above), "/%d%s", (int)at, path);
				memcpy(path, above, sizeof(path));
			}
			ck_assert_str_eq(cgroup ? cgroup->path : "none", at == 1 ? path : "none");
			ck_assert_int_eq(trace_cgroup_within(trace, id, 1), at == 1);
		}
		trace_close(trace);
	}
}
