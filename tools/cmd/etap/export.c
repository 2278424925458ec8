// SPDX-License-Identifier: MIT
/* etap export: a recording in other tools' formats. */
#include "export/export.h"
#include "util/options.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap export [--format FORMAT] [-o OUT] [OPTION]... [FILE | -- COMMAND]\n"
	     "Convert a recording (default: " SOURCE_DEFAULT_FILE ") for another tool.\n"
	     "With a COMMAND or -d, record " SOURCE_DEFAULT_FILE " first.\n"
	     "\n"),
	TAKES(EXPORT_FORMAT),
	TAKES_AS(OUTPUT,
		 "where to write; - is standard output (default: named after the recording)"),
	TAKES_AS(SLOWEST, "perfetto: requests that get a track of their own (default: 500)"),
	EXPORT_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap export --format perfetto -o slow.pftrace slow.etap\n"
	     "  etap export -o cut.pftrace --from +2s --to +2.5s --pid 812 slow.etap\n"
	     "  etap export --format ctf -o slow.ctf slow.etap && babeltrace2 slow.ctf\n"),
	{},
};

static const struct export_format *const formats[] = {
	&export_perfetto,
	&export_ctf,
	&export_otlp,
};

static const struct export_format *format_named(const char *text)
{
	const char *names[ARRAY_SIZE(formats) + 1] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i]->name;
	return formats[cli_keyword("--format", text, names)];
}

static const struct export_format *format_by_suffix(const char *output)
{
	const char *suffix = output ? strrchr(output, '.') : NULL;
	size_t size = suffix ? strcspn(suffix, "/") : 0;

	for (size_t i = 0; suffix && i < ARRAY_SIZE(formats); i++)
		for (const char *at = formats[i]->suffixes; at; at = strchr(at + 1, '.'))
			if (!strncasecmp(at, suffix, size) && (!at[size] || at[size] == '.'))
				return formats[i];
	if (suffix && !strcasecmp(suffix, ".html"))
		cli_usage("'etap report' makes HTML pages");
	cli_usage("choose a format: --format perfetto, ctf or otlp");
}

static int export_main(int argc, char **argv)
{
	const struct export_format *format = NULL;
	struct export_job job = { 0 };
	struct source source = { 0 };
	enum option_id option;

	argc = cli_split_command(argc, argv, &source.command);
	while ((option = cli_option(argc, argv))) {
		if (option == OPT_EXPORT_FORMAT)
			format = format_named(optarg);
		else
			export_option(&job, &source, option);
	}
	export_operands(&source, argc - optind, argv + optind);
	format = format ?: format_by_suffix(job.output);
	if (job.span && format == &export_ctf)
		cli_usage(
			"--span chooses requests, and CTF has only records; each span is among those");
	return export_run(format, &job, &source);
}

ETAP_COMMAND(export, CLI_SHARE, "convert a recording for Perfetto, CTF or OpenTelemetry", help,
	     export_main);
