// SPDX-License-Identifier: MIT
/* etap doctor: what works on this machine, what does not, and the remedy. */
#include "util/options.h"
#include "util/out.h"
#include "capture/doctor/health.h"
#include "util/json.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap doctor [OPTION]...\n"
	     "Say what works on this machine with your rights, what does not, and the remedy.\n"
	     "Name the processes that keep the module from unloading.\n"
	     "\n"),
	TAKES(ATTACH),
	TAKES(PRODUCER),
	TAKES_AS(JSON, "one object per check"),
	TEXT("\n"
	     "The exit status is 1 if tracing does not work, or probing with the module loaded.\n"
	     "\n"
	     "Examples:\n"
	     "  etap doctor\n"
	     "  etap doctor --json | jq '.processes[].pid'   who holds the module\n"),
	{},
};

static const char *const states[] = {
	[HEALTH_OK] = "ok",
	[HEALTH_LIMITED] = "limited",
	[HEALTH_FAILED] = "failed",
};

#define INDENT "                   "

struct printer {
	struct out out;
	bool json, failed;
};

static void print_text(struct out *out, const struct health_finding *finding)
{
	out_printf(out, "%-9s %-8s ", finding->check, states[finding->state]);
	out_text(out, finding->detail);
	for (size_t i = 0; finding->users && i < finding->users->count; i++) {
		const struct module_user *user = &finding->users->users[i];

		out_printf(out, "\n" INDENT "%7d ", user->pid);
		out_text_pad(out, user->comm, -16);
		out_str(out, user->watches ? " traces" : " probes");
	}
	if (finding->remedy) {
		out_str(out, "\n" INDENT "-> ");
		out_text(out, finding->remedy);
	}
	out_char(out, '\n');
}

static void print_json(struct out *out, const struct health_finding *finding)
{
	struct json *const json = &(struct json){ .out = out };

	json_object(json, NULL);
	json_text(json, "check", finding->check);
	json_text(json, "state", states[finding->state]);
	json_text(json, "detail", finding->detail);
	json_text(json, "remedy", finding->remedy);
	json_array(json, "processes");
	for (size_t i = 0; finding->users && i < finding->users->count; i++) {
		const struct module_user *user = &finding->users->users[i];

		json_object(json, NULL);
		json_i64(json, "pid", user->pid);
		json_text(json, "comm", user->comm);
		json_text(json, "use", user->watches ? "traces" : "probes");
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	json_end_line(json);
}

static void print(const struct health_finding *finding, void *context)
{
	struct printer *printer = context;

	printer->failed |= finding->state == HEALTH_FAILED;
	(printer->json ? print_json : print_text)(&printer->out, finding);
	out_flush(&printer->out);
}

static int doctor_main(int argc, char **argv)
{
	struct printer printer = { 0 };
	struct health health = { .report = print, .context = &printer };
	int option;

	while ((option = cli_option(argc, argv))) {
		health.attach |= option == OPT_ATTACH;
		printer.json |= option == OPT_JSON;
	}
	if (optind < argc)
		cli_usage("doctor takes no operand, and got '%s'", argv[optind]);
	out_stdout(&printer.out);
	health_check_module(&health);
	health_check_producer(&health);
	health_check_system(&health);
	return out_close(&printer.out) || printer.failed;
}

ETAP_COMMAND(doctor, CLI_CONTROL, "say what works on this machine, and the remedies", help,
	     doctor_main);
