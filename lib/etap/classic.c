// SPDX-License-Identifier: MIT
/* The three classic calls that need /dev/etap-ctl. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <etap/control.h>
#include <mach/etap.h>

static kern_return_t open_failure(int error)
{
	return error == -EACCES || error == -EPERM ? KERN_NO_ACCESS : KERN_FAILURE;
}

static kern_return_t call_result(int error)
{
	switch (-error) {
	case 0:
		return KERN_SUCCESS;
	case EINVAL:
	case ENOENT:
	case ESRCH:
	case ENAMETOOLONG:
	case E2BIG:
	case EFAULT:
	case EDOM:
	case ENODATA:
		return KERN_INVALID_ARGUMENT;
	default:
		return open_failure(error);
	}
}

static kern_return_t call_once(unsigned long command, void *arg)
{
	struct etap_control *control;
	int error = etap_control_open(&control);

	if (error)
		return open_failure(error);
	error = ioctl(etap_control_fd(control), command, arg) < 0 ? -errno : 0;
	etap_control_close(control);
	return call_result(error);
}

kern_return_t etap_trace_thread(pid_t tid, bool active)
{
	struct etap_ioc_trace_thread request = {
		.size = sizeof(request),
		.flags = active ? ETAP_TRACE_THREAD_ON : 0,
		.tid = tid,
	};

	return call_once(ETAP_IOC_TRACE_THREAD, &request);
}

kern_return_t etap_trace_event(unsigned int mode, unsigned int type, bool enable,
			       unsigned int nargs, const char *const names[])
{
	struct etap_ioc_trace_event reset = { .size = sizeof(reset), .mode = mode, .count = nargs };
	struct etap_wish wish = {
		.size = sizeof(wish),
		.flags = enable ? ETAP_TRACE_EVENT_ON : 0,
		.mode = mode,
		.type = type,
		.count = nargs,
		.patterns = names,
	};
	struct etap_control *control;
	int error;

	if (mode == ETAP_RESET)
		return call_once(ETAP_IOC_TRACE_EVENT, &reset);
	error = etap_control_open(&control);
	if (error)
		return open_failure(error);
	error = etap_control_wish(control, &wish);
	etap_control_close(control);
	if (error)
		errno = -error;
	return call_result(error);
}

static void give_count(int *to, uint32_t value)
{
	if (to)
		*to = (int)value;
}

kern_return_t etap_get_info(int priv_port, int *et_entries, int *st_entries, vm_offset_t *et_offset,
			    vm_offset_t *st_offset, int *cb_width, int *mb_size, int *mb_entries,
			    int *mb_cpus)
{
	struct etap_ioc_info info = { .size = sizeof(info) };

	if (ioctl(priv_port, ETAP_IOC_GET_INFO, &info) < 0) {
		/* The port is usually the result of an open() that failed: say why it did. */
		if (faccessat(AT_FDCWD, ETAP_CONTROL_DEVICE, R_OK | W_OK, AT_EACCESS))
			return open_failure(-errno);
		return KERN_INVALID_ARGUMENT;
	}
	give_count(et_entries, info.et_entries);
	give_count(st_entries, info.st_entries);
	give_count(cb_width, info.cb_width);
	give_count(mb_size, info.mb_size);
	give_count(mb_entries, info.mb_entries);
	give_count(mb_cpus, info.mb_cpus);
	if (et_offset)
		*et_offset = (vm_offset_t)info.et_offset;
	if (st_offset)
		*st_offset = (vm_offset_t)info.st_offset;
	return KERN_SUCCESS;
}
