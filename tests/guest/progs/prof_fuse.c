// SPDX-License-Identifier: MIT
/*
 * prof_fuse FOLDER PROGRAM: mounts a FUSE file system in which every name is that program.
 * Stopping this process hangs the file system.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define LARGEST_READ (1 << 20)
#define CACHE_SECONDS 3600

static int device, program;

static void reply(const struct fuse_in_header *request, int error, const void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request->unique };

	if (writev(device, (struct iovec[]){ { &header, sizeof(header) }, { (void *)body, size } },
		   2) < 0 &&
	    errno != ENOENT)
		err(1, "reply");
}

#define REPLY(request, type, ...) \
	reply(request, 0, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

static struct fuse_attr attributes(uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = lseek(program, 0, SEEK_END),
				   .mode = 0755 | (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG),
				   .nlink = 1 };
}

static void answer(const struct fuse_in_header *request)
{
	const struct fuse_read_in *wanted = (const void *)(request + 1);
	static char bytes[LARGEST_READ];
	uint64_t node;

	switch (request->opcode) {
	case FUSE_INIT:
		REPLY(request, fuse_init_out, .major = FUSE_KERNEL_VERSION,
		      .minor = FUSE_KERNEL_MINOR_VERSION, .max_readahead = 1 << 17);
		break;
	case FUSE_LOOKUP:
		/* Names that start differently are different files. */
		node = FUSE_ROOT_ID + *(const unsigned char *)(request + 1);
		REPLY(request, fuse_entry_out, .nodeid = node, .entry_valid = CACHE_SECONDS,
		      .attr_valid = CACHE_SECONDS, .attr = attributes(node));
		break;
	case FUSE_GETATTR:
		REPLY(request, fuse_attr_out, .attr_valid = CACHE_SECONDS,
		      .attr = attributes(request->nodeid));
		break;
	case FUSE_OPEN:
		REPLY(request, fuse_open_out, .open_flags = FOPEN_KEEP_CACHE);
		break;
	case FUSE_READ:
		reply(request, 0, bytes,
		      pread(program, bytes, wanted->size, (off_t)wanted->offset));
		break;
	case FUSE_STATFS:
		REPLY(request, fuse_statfs_out, .st.bsize = 4096);
		break;
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		reply(request, 0, NULL, 0);
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
		break;
	default:
		reply(request, ENOSYS, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	static uint64_t request[FUSE_MIN_READ_BUFFER];
	char options[80];

	if (argc != 3)
		return 2;
	device = open("/dev/fuse", O_RDWR);
	program = open(argv[2], O_RDONLY);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	if (program < 0 || mount("prof_fuse", argv[1], "fuse", 0, options))
		err(1, "cannot serve %s at %s", argv[2], argv[1]);
	while (read(device, request, sizeof(request)) > 0)
		answer((const void *)request);
	return 0;
}
