// SPDX-License-Identifier: MIT
/* etap voucher: runs a command as one request. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <etap/ioctl.h>
#include <etap/voucher.h>

#include "util/options.h"
#include "capture/doctor/diagnose.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap voucher [OPTION]... NAME -- COMMAND [ARGUMENT]...\n"
	     "Runs COMMAND as one request. It and its children hold a new voucher called NAME,\n"
	     "which their messages carry through every server that works for them.\n"
	     "\n"),
	TAKES(TRACEPARENT),
	TAKES_AS(VERBOSE, "print the voucher on standard error"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap voucher checkout -- curl -s localhost/checkout\n"
	     "  etap record -- etap voucher report -- psql -f report.sql\n"
	     "  etap voucher --traceparent \"$TRACEPARENT\" migrate -- ./migrate.sh\n"),
	{},
};

static int voucher_main(int argc, char **argv)
{
	struct etap_voucher_options options = { .size = sizeof(options), .lasting = 1 };
	etap_voucher_t voucher;
	bool verbose = false;
	int error;

	/* Options may stand on both sides of NAME, but never among the command's words. */
	for (;;) {
		const enum option_id option = cli_leading_option(argc, argv);

		if (option == OPT_TRACEPARENT)
			options.traceparent = optarg;
		else if (option == OPT_VERBOSE)
			verbose = true;
		else if (options.name || optind >= argc || !strcmp(argv[optind - 1], "--"))
			break;
		else
			options.name = argv[optind++];
	}
	if (!options.name || !*options.name)
		cli_usage("give the request a NAME, as in: etap voucher checkout -- COMMAND");
	if (optind >= argc)
		cli_usage("give a COMMAND to run after the name and --");
	if (strlen(options.name) > ETAP_VOUCHER_NAME_MAX)
		cli_usage("the name has %zu bytes; at most %d are kept", strlen(options.name),
			  ETAP_VOUCHER_NAME_MAX);

	error = etap_voucher_make(&options, &voucher);
	if (error == -EINVAL && options.traceparent)
		cli_usage(
			"'%s' is no traceparent; one looks like "
			"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01, with neither id all zeros",
			options.traceparent);
	if (error) {
		struct diagnosis diagnosis;

		diagnose_module(&diagnosis, ETAP_DEVICE, error);
		return cli_error("%s; %s", diagnosis.cause, diagnosis.remedy);
	}
	etap_voucher_adopt(voucher);
	if (etap_voucher_current() != voucher)
		return cli_error("the module has no memory to follow this thread");
	if (verbose)
		cli_note("voucher %016" PRIX64, voucher);
	return cli_exec(argv + optind);
}

ETAP_COMMAND(voucher, CLI_CAPTURE, "run a command as one request", help, voucher_main);
