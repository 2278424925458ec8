// SPDX-License-Identifier: MIT
/* etap resize and etap clear: start new, empty buffers. */
#include <errno.h>

#include <etap/control.h>

#include "util/options.h"
#include "util/out.h"
#include "capture/source/source.h"

static const struct cli_help resize_help[] = {
	TEXT("Usage: etap resize SIZE\n"
	     "Gives each CPU a new, empty buffer of SIZE, from 128K to 1G. Running readers finish the old\n"
	     "ones and lose nothing; later readers count what those held as lost.\n"
	     "\n"
	     "Example:\n"
	     "  etap resize 64M\n"),
	{},
};

static const struct cli_help clear_help[] = {
	TEXT("Usage: etap clear\n"
	     "Empties the buffers and starts their counts from zero. Running readers lose nothing.\n"
	     "\n"
	     "Example:\n"
	     "  etap clear; ./app; etapdump\n"),
	{},
};

static int renew(uint64_t bytes, unsigned int flags)
{
	struct etap_control *control;
	int error = etap_control_open(&control);

	if (error)
		return source_explain_module(error);
	error = etap_control_resize(control, bytes, flags);
	etap_control_close(control);
	if (error == -ENOMEM)
		return cli_error("there is not enough memory for new buffers; the old ones stay");
	errno = -error;
	return error ? cli_error("cannot make new buffers: %m") : 0;
}

static int resize_main(int argc, char **argv)
{
	cli_option(argc, argv);
	if (argc - optind != 1)
		cli_usage("give one size for each CPU's buffer, such as 64M");
	return renew(cli_size("SIZE", argv[optind], ETAP_MIN_BUFFER_SIZE, ETAP_MAX_BUFFER_SIZE), 0);
}

static int clear_main(int argc, char **argv)
{
	cli_option(argc, argv);
	if (optind < argc)
		cli_usage("clear takes no argument");
	return renew(0, ETAP_RESIZE_CLEAR);
}

ETAP_COMMAND(resize, CLI_CONTROL, "set the size of the buffers", resize_help, resize_main);
ETAP_COMMAND(clear, CLI_CONTROL, "empty the buffers", clear_help, clear_main);
