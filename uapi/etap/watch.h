/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The watch: the module times every exchange on a socket, counts it for its service, and tells of
 * those that are late. It makes no records. All calls are for /dev/etap-ctl, and all times are
 * CLOCK_MONOTONIC nanoseconds. exchange.h has the rule for what an exchange is.
 */
#ifndef ETAP_UAPI_WATCH_H
#define ETAP_UAPI_WATCH_H

#include <etap/ioctl.h>

#define ETAP_MAX_WATCHERS 8
#define ETAP_MAX_SERVICES 1024
/* Stands for all services that found the table full. */
#define ETAP_OTHER_SERVICES 0

/* No request is ever late. */
#define ETAP_NO_LIMIT (~0ULL)

/*
 * A latency is counted in units of 1/128 ms. The first four buckets hold one unit each, and from
 * there on each power of two has four. The last bucket takes all that is longer.
 */
#define ETAP_LATENCY_BUCKETS 96
#define ETAP_UNITS_PER_MS 128

/* The low bits to leave out so that three remain. BPF has no instruction that counts leading zeros. */
static inline unsigned int etap_latency_shift(__u32 units)
{
#ifdef __bpf__
	unsigned int shift = 0;

	while (shift < 29 && units >> shift >= 8)
		shift++;
	return shift;
#else
	return 29 - __builtin_clz(units | 4);
#endif
}

static inline unsigned int etap_latency_bucket(__u32 units)
{
	const unsigned int shift = etap_latency_shift(units);
	const unsigned int bucket = 4 * shift + (units >> shift);

	return bucket < ETAP_LATENCY_BUCKETS ? bucket : ETAP_LATENCY_BUCKETS - 1;
}

/* The least latency of a bucket, in nanoseconds. */
static inline __u64 etap_bucket_start(unsigned int bucket)
{
	const __u64 units = bucket < 4 ? bucket : (4ULL + bucket % 4) << (bucket / 4 - 1);

	return units * 1000000 / ETAP_UNITS_PER_MS;
}

enum etap_service_side {
	ETAP_SIDE_SERVER = 0,
	ETAP_SIDE_CLIENT = 1, /* calls to a port of other machines */
	/*
	 * Only an address, with no cgroup or program, and with empty buckets. It times the
	 * requests that no server has read yet, and those of a local server as its clients feel them.
	 */
	ETAP_SIDE_ADDRESS = 2,
};

/* The type of a service that is no socket: the time for which a thread holds a voucher. */
#define ETAP_SERVICE_VOUCHERS 0xff

/* What tells one service from another. */
struct etap_service_name {
	__u64 cgroup;
	__u16 port; /* the server's */
	__u8 type; /* enum etap_channel_type, or ETAP_SERVICE_VOUCHERS */
	__u8 side; /* enum etap_service_side */
	__u32 reserved;
	char program[16]; /* with a NUL */
	char path[64]; /* of a unix socket, as in its channel's name */
};

/* Counts run from the service's birth. They wrap, so take differences. */
struct etap_service {
	__u32 slot;
	__u32 serial; /* tells it from an earlier service in its slot */
	struct etap_service_name name;
	__u64 total_ns; /* of the latencies in buckets */
	__u32 buckets[ETAP_LATENCY_BUCKETS];
	__u32 late; /* of those, the ones that were past this descriptor's limit */
	__u32 multiplexed; /* exchanges on connections whose calls have overlapped */
};

/*
 * Starts to watch, until the descriptor is closed, or changes its limit for new services.
 * EBUSY: there are ETAP_MAX_WATCHERS, of which the last two need CAP_SYS_ADMIN.
 * ESHUTDOWN: ETAP is switched off.
 */
#define ETAP_IOC_WATCH ETAP_IOC(0x52)
struct etap_ioc_watch {
	__u32 size;
	__u32 flags;
	__u64 limit;
};

/* Sets this descriptor's limit for one service. ESRCH: that service has gone. */
#define ETAP_IOC_WATCH_LIMIT ETAP_IOC(0x53)
struct etap_ioc_watch_limit {
	__u32 size;
	__u32 flags;
	__u32 slot;
	__u32 serial;
	__u64 limit;
};

/* Gives all services. One that has been idle for a minute goes when the table fills up. */
#define ETAP_IOC_WATCH_SERVICES ETAP_IOC(0x54)
struct etap_ioc_watch_services {
	__u32 size;
	__u32 flags;
	__u64 services; /* an array of struct etap_service */
	__u32 count; /* in: room; out: given */
	__u32 reserved;
};

enum etap_notice_kind {
	ETAP_NOTICE_OVERDUE = 0, /* its limit has passed, and it has no reply yet */
	ETAP_NOTICE_ANSWERED = 1,
	ETAP_NOTICE_PIECE = 2, /* more of its reply has come */
	ETAP_NOTICE_OVERTAKEN = 3, /* the next request came, so it may have wanted no reply */
	ETAP_NOTICE_CLOSED = 4, /* its connection ended first */
};

/*
 * An exchange is past the lowest limit that any descriptor has for its service. Of those that ended
 * within 5 ms, a look gets a sample of 32 from each CPU; late still counts them all.
 */
struct etap_notice {
	__u64 channel; /* as in a message; 0 for a voucher */
	__u64 began;
	__u64 time;
	__u16 slot;
	__u8 kind; /* enum etap_notice_kind */
	__u8 end; /* of a TCP connection, whose ends are timed apart */
	__u32 reserved;
};

/*
 * Looks at the deadlines of all open exchanges, and gives the notices that this descriptor has not
 * had. Nothing else looks at deadlines, so call it several times within the lowest limit.
 */
#define ETAP_IOC_WATCH_LOOK ETAP_IOC(0x55)
struct etap_ioc_watch_look {
	__u32 size;
	__u32 flags;
	__u64 notices; /* an array of struct etap_notice */
	__u32 count; /* in: room; out: given */
	/* The rest is out. */
	__u32 births; /* of services, ever */
	__u64 missed; /* ever: deadlines not looked at, and notices not given, for want of room */
};

/* Records a sched.asleep of each thread that sleeps now, up to 32,768, if that event is on. */
#define ETAP_IOC_SLEEPERS ETAP_IOC(0x56)

#define ETAP_EV_SCHED_ASLEEP 11
struct etap_ev_asleep {
	__u32 target;
	__u8 state; /* enum etap_thread_state */
	__u8 wait; /* enum etap_wait */
	__u16 reserved;
};

#endif
