/* SPDX-License-Identifier: MIT */
/* The four classic calls, with Mach's names and return values. */
#ifndef MACH_ETAP_H
#define MACH_ETAP_H

#include <stdbool.h>
#include <sys/types.h>

#include <etap/ioctl.h>
#include <etap/site.h>
#include <etap/tables.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int kern_return_t;
typedef uintptr_t vm_offset_t;

#define KERN_SUCCESS 0
#define KERN_INVALID_ARGUMENT 4
#define KERN_FAILURE 5 /* the module is not loaded */
#define KERN_NO_ACCESS 8

#define ETAP_DATA_SIZE 256

/* What etap_probe() records: at most ETAP_DATA_SIZE bytes. */
typedef const void *etap_data_t;

/* Records user.probe. KERN_NO_ACCESS: that event is off. The size is checked first. */
kern_return_t etap_probe(int event_id, size_t data_size, const void *data);

/* Flags a thread, and its later children, for etap_trace_event(). A tid of 0 is the caller. */
kern_return_t etap_trace_thread(pid_t tid, bool active);

/*
 * Turns events or subsystems on or off until further notice; kernel events are then recorded for
 * flagged threads. With ETAP_RESET as mode, nargs is the new interval width, or 0.
 */
kern_return_t etap_trace_event(unsigned int mode, unsigned int type, bool enable,
			       unsigned int nargs, const char *const names[]);

/* priv_port is a descriptor of /dev/etap-ctl. Any of the results may be NULL. */
kern_return_t etap_get_info(int priv_port, int *et_entries, int *st_entries, vm_offset_t *et_offset,
			    vm_offset_t *st_offset, int *cb_width, int *mb_size, int *mb_entries,
			    int *mb_cpus);

#ifdef ETAP_DISABLE
ETAP_INLINE kern_return_t etap_probe(int event_id, size_t data_size, const void *data)
{
	(void)event_id;
	(void)data;
	return data_size > ETAP_DATA_SIZE ? KERN_INVALID_ARGUMENT : KERN_FAILURE;
}
#elif !defined(ETAP_NO_INLINE)
/* The part of etap_probe() that runs while it is off. These two symbols are not for direct use. */
extern const unsigned char *etap_probe_status;
ETAP_HOT_CALL kern_return_t etap_probe_record(int event_id, size_t data_size, const void *data);

ETAP_INLINE kern_return_t etap_probe(int event_id, size_t data_size, const void *data)
{
	if (__builtin_expect(data_size > ETAP_DATA_SIZE || etap_status_is_set(&etap_probe_status),
			     0))
		return etap_probe_record(event_id, data_size, data);
	return KERN_NO_ACCESS;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
