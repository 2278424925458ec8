// SPDX-License-Identifier: MIT
/* etap prof: shows where the CPU went, from the profile database or from a recording. */
#include "prof.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/options.h"
#include "util/outfile.h"
#include "util/parse.h"
#include "util/privacy.h"
#include "util/symbols.h"
#include "capture/source/source.h"
#include "print/prof/hotspots.h"
#include "export/filters.h"
#include "export/flame.h"
#include "profile/label_users.h"
#include "profile/unnamed.h"

/* A short run needs many samples, and an odd rate does not keep step with timers. */
#define DEFAULT_RATE "999"

static const struct cli_help help[] = {
	TEXT("Usage: etap prof [OPTION]... [FILE]\n"
	     "       etap prof [OPTION]... -- COMMAND [ARGUMENT]...\n"
	     "Shows where the CPU went: from etapd's database, or from a recording FILE\n"
	     "made with `etap record --sample HZ`. With a COMMAND or -d, it records\n" SOURCE_DEFAULT_FILE
	     " first.\n"
	     "\n"),
	TEXT("Which samples (all, unless narrowed):\n"),
	TAKES(DB),
	TAKES(EPOCH),
	TAKES(LABEL),
	TAKES(LABEL_USER),
	TAKES_AS(SPAN, "those taken inside the spans of this name"),
	SOURCE_TIME_OPTIONS,
	SOURCE_TASK_OPTIONS,
	TEXT("\nA new recording:\n"),
	TAKES_AS(RATE, "samples a second on each busy CPU (" DEFAULT_RATE ")"),
	SOURCE_LIVE_OPTIONS,
	TEXT("\nWhat to show:\n"),
	TAKES(BY),
	TAKES(CALLERS),
	TAKES(CALLEES),
	TAKES(LIST),
	TAKES(SOURCE_DIR),
	SYMBOL_OPTIONS,
	TAKES(DIFF),
	TAKES(EPOCHS),
	TAKES(SORT_PROFILE),
	TAKES(INLINES),
	TAKES_AS(TOP, "this many rows (30; 0 for all, as with --json)"),
	TAKES_AS(JSON, "one object per row"),
	TAKES(PROFILE_FORMAT),
	TAKES_AS(OUTPUT, "write here; .html, .folded, .pprof and .pb.gz set the format"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap prof --since yesterday --by process\n"
	     "  etap prof --process postgres -o flame.html\n"
	     "  etap prof --diff previous latest -o changes.html\n"
	     "  etap prof -- ./app && etap prof --list main " SOURCE_DEFAULT_FILE "\n"),
	{},
};

enum format {
	PLAIN,
	JSON,
	FLAME,
	FOLDED,
	PPROF,
	FORMAT_UNSET
};

struct request {
	struct prof_selection selection;
	struct prof_style style;
	enum format format;
	const char *output, *view_option, *sides[2];
	bool epochs;
};

static void take_view(struct request *request, const char *option, enum hot_view view)
{
	if (request->view_option && strcmp(request->view_option, option) != 0)
		cli_usage("%s and %s cannot be combined", request->view_option, option);
	request->view_option = option;
	request->style.table.view = view;
	request->style.table.function = view >= HOT_CALLERS ? parse_trim(optarg) : NULL;
}

static void take_selection(struct prof_selection *selection, enum option_id option)
{
	if (option == OPT_DB)
		selection->database = optarg;
	else if (option == OPT_EPOCH)
		selection->epoch = parse_trim(optarg);
	else if (option == OPT_LABEL)
		selection->filter.label = optarg;
	else if (option == OPT_SPAN)
		selection->span = optarg;
	else if (option == OPT_RATE)
		selection->source.sample_rate = optarg;
	else
		source_option(&selection->source, option, optarg);
}

static void take_option(struct request *request, enum option_id option)
{
	static const char *const views[] = { "function",  "image", "process", "pid", "thread",
					     "container", "label", "line",    NULL };
	static const char *const formats[] = { "text", "json", "flame", "folded", "pprof", NULL };
	static const char *const orders[] = { "self", "total", NULL };
	struct prof_style *style = &request->style;

	switch (option) {
	case OPT_BY:
		take_view(request, "--by", cli_keyword("--by", optarg, views));
		break;
	case OPT_CALLERS:
		take_view(request, "--callers", HOT_CALLERS);
		break;
	case OPT_CALLEES:
		take_view(request, "--callees", HOT_CALLEES);
		break;
	case OPT_LIST:
		take_view(request, "--list", HOT_LISTING);
		break;
	case OPT_LABEL_USER:
		request->selection.label_uid = label_user_parse("--label-user", parse_trim(optarg));
		request->selection.filter.label_uid = &request->selection.label_uid;
		break;
	case OPT_SOURCE_DIR:
		style->source_dir = optarg;
		break;
	case OPT_DIFF:
		request->sides[request->sides[0] != NULL] = optarg;
		break;
	case OPT_EPOCHS:
		request->epochs = true;
		break;
	case OPT_SORT_PROFILE:
		style->table.by_total = cli_keyword("--sort", optarg, orders);
		break;
	case OPT_INLINES:
		style->table.inlines = true;
		break;
	case OPT_TOP:
		style->top = cli_count("--top", optarg, 0, UINT32_MAX);
		style->top = style->top ? style->top : SIZE_MAX;
		break;
	case OPT_JSON:
	case OPT_PROFILE_FORMAT:
		request->format = option == OPT_PROFILE_FORMAT ?
					  cli_keyword("--format", optarg, formats) :
					  JSON;
		break;
	case OPT_OUTPUT:
		request->output = optarg;
		break;
	default:
		take_selection(&request->selection, option);
	}
}

static enum format format_of(const char *path)
{
	static const struct {
		const char *ending;
		enum format format;
	} known[] = { { ".json", JSON },     { ".html", FLAME },  { ".htm", FLAME },
		      { ".folded", FOLDED }, { ".pprof", PPROF }, { ".gz", PPROF } };
	const char *ending = path ? strrchr(path, '.') : NULL;

	for (size_t i = 0; ending && i < ARRAY_SIZE(known); i++)
		if (!strcasecmp(ending, known[i].ending))
			return known[i].format;
	if (ending && !strcasecmp(ending, ".svg"))
		cli_usage("the flame graph is a web page; end its name with .html");
	return PLAIN;
}

static void take_operands(struct request *request, int count, char **words)
{
	struct prof_selection *selection = &request->selection;
	struct source *source = &selection->source;
	struct stat status;

	if (request->sides[0] && !request->sides[1]) {
		if (!count--)
			cli_usage(
				"--diff needs two things to compare, as in --diff previous latest");
		request->sides[1] = *words++;
	}
	if (count > !request->sides[0])
		cli_usage("unexpected '%s'", words[count - 1]);
	if (count && selection->database)
		cli_usage("give either --db or a recording, not both");
	if (count && !stat(*words, &status) && S_ISDIR(status.st_mode))
		selection->database = *words;
	else
		source_operands(source, count, words);
	if (source->command || (source->duration && !source->file)) {
		if (selection->database || request->sides[0])
			cli_usage(
				"a COMMAND or -d makes a new recording, so it goes with no --db or --diff");
		source_default_to_file(source);
	}
	if (source->record_first) {
		source->sample_rate = source->sample_rate ?: DEFAULT_RATE;
		source->command_only = source->command && !source_selects_tasks(source);
	} else if (source->sample_rate || source->buffer_size) {
		cli_usage("%s is for a new recording: give a COMMAND after --, or -d",
			  source->sample_rate ? "a sampling rate" : "--buffer-size");
	}
}

static void check(struct request *request)
{
	const struct prof_selection *selection = &request->selection;
	struct prof_style *style = &request->style;

	if (request->format == FORMAT_UNSET)
		request->format = format_of(request->output);
	style->json = request->format == JSON;
	if (!style->top)
		style->top = style->json ? SIZE_MAX : 30;
	if (selection->source.file && (selection->epoch || selection->filter.label ||
				       selection->filter.label_uid || request->epochs))
		cli_usage("a recording has no epochs and no labels; those are in etapd's database");
	if (request->format == PPROF && request->sides[0])
		cli_usage("pprof compares two files itself; write each, and give it -diff_base");
	if (request->format > JSON && (request->view_option || request->epochs))
		cli_usage("this format holds whole stacks, so it takes no %s",
			  request->view_option ? request->view_option : "--epochs");
	if (request->sides[0] && style->table.view == HOT_LISTING)
		cli_usage("--diff and --list cannot be combined; try --diff with --by line");
	if (request->format == PPROF && !request->output && isatty(STDOUT_FILENO))
		cli_usage("pprof's format is binary; name a file with -o");
	if (request->output && selection->source.file &&
	    outfile_same(request->output, selection->source.file))
		cli_usage("-o %s would replace the recording", request->output);
}

/* The daemon would take a file with such a name for an epoch, or for its journal. */
static void check_outside(const char *output, const char *database)
{
	const char *name = basename(output);
	char *folder = name == output ? xstrdup(".") : xstrndup(output, name - output);
	struct stat a, b;
	const bool inside = !stat(folder, &a) && !stat(database, &b) && a.st_dev == b.st_dev &&
			    a.st_ino == b.st_ino;

	free(folder);
	if (inside && (strstr(name, ".db") || !strncmp(name, "etapd.", strlen("etapd."))))
		cli_usage("-o %s names a file of the database; choose another name", output);
}

static int explain_no_function(const struct profile *profile, const char *function)
{
	struct cli_suggestion suggestion = { .typed = function };
	const char *holder = NULL;

	for (uint32_t id = 1; id <= profile->frames.count; id++) {
		const char *name = profile_string(profile, profile_frame(profile, id)->function);

		if (!strcmp(name, function))
			continue;
		cli_suggest(&suggestion, name);
		if (strcasestr(name, function) && (!holder || strlen(name) < strlen(holder)))
			holder = name;
	}
	holder = holder ? holder : suggestion.best;
	return cli_error("no sample is in a function called '%s'%s%s%s", function,
			 holder ? "; did you mean '" : "", holder ? holder : "",
			 holder ? "'?" : "");
}

static void explain_no_samples(const struct prof_selection *selection)
{
	const struct profile_filter *filter = &selection->filter;

	if (filter->label)
		cli_note("no samples have the label '%s'; --by label lists them", filter->label);
	else if (selection->span)
		cli_note("no sample was taken inside those spans");
	else if (selection->source.cgroups.count || selection->source.containers.count)
		cli_note("no samples are of that cgroup or container");
	else if (source_selects_tasks(&selection->source))
		cli_note("no samples are of that process; --by pid lists them");
	else
		cli_note("there are no samples of that time; an idle CPU gives none");
}

/* With --diff there are two @profiles. */
static void write_flame_page(struct out *out, const struct profile *profiles,
			     const struct request *request, const char *about)
{
	const struct prof_selection *selection = &request->selection;
	struct out filters;
	char *subtitle;

	out_memory(&filters);
	filters_add(&filters, "epoch", selection->epoch);
	filters_add(&filters, "span", selection->span);
	filters_add(&filters, "label", selection->filter.label);
	if (selection->filter.label_uid)
		filters_add(&filters, "labelled by", LABEL_USER(selection->label_uid));
	filters_add_source(&filters, &selection->source);
	subtitle = filters_lead(&filters, about);
	if (request->sides[0])
		flame_page_of_changes(out, profiles, "CPU profiles compared", subtitle);
	else
		flame_page(out, profiles, "CPU profile", subtitle);
	free(subtitle);
}

static int report(struct out *out, const struct request *request)
{
	const struct prof_style *style = &request->style;
	struct profile profile = { 0 };
	int status = prof_load(&profile, &request->selection);
	struct hot_table table;
	struct out about;

	hot_table_build(&table, &profile, &style->table);
	out_memory(&about);
	prof_describe(&about, &profile, &table);
	if (!status)
		cli_note("%s", out_string(&about));
	if (!status) {
		symbols_note_hint(profile_runtime_hint(&profile));
		symbols_note_hint(profile_names_hint(&profile));
	}
	if (!status && !profile.samples)
		explain_no_samples(&request->selection);
	if (status)
		;
	else if (style->table.function && !table.matched)
		status = explain_no_function(&profile, style->table.function);
	else if (request->format == FLAME)
		write_flame_page(out, &profile, request, out_string(&about));
	else if (request->format == FOLDED)
		folded_write(out, &profile);
	else if (request->format == PPROF)
		pprof_write(out, &profile);
	else if (style->table.view == HOT_LISTING && !style->json)
		prof_print_source(out, &profile, &table, style);
	else if (profile.samples)
		prof_print_table(out, &table, style);
	out_close(&about);
	hot_table_free(&table);
	profile_free(&profile);
	return status;
}

static bool names_recording(const char *name)
{
	/* Also trace.etap.old, and trace.etap.gz for the hint that it gets. */
	return strstr(name, ".etap") && !access(name, F_OK);
}

static int load_side(struct profile *profile, const struct request *request, const char *name)
{
	struct prof_selection selection = request->selection;
	int status;

	if (!strncmp(name, "file:", 5) || names_recording(name))
		selection.source.file = name + (strncmp(name, "file:", 5) ? 0 : 5);
	else if (!strncmp(name, "epoch:", 6) || prof_has_epoch(selection.database, name))
		selection.epoch = name + (strncmp(name, "epoch:", 6) ? 0 : 6);
	else
		selection.filter.label = name + (strncmp(name, "label:", 6) ? 0 : 6);
	status = prof_load(profile, &selection);
	if (!status && !profile->samples)
		return cli_error("no epoch or label '%s' has samples to compare; see --epochs and "
				 "--by label",
				 name);
	return status;
}

static int compare(struct out *out, const struct request *request)
{
	struct profile profiles[2] = { 0 };
	struct hot_table tables[2] = { 0 };
	struct out about, both;
	int status = 0;

	out_memory(&about);
	out_memory(&both);
	for (int side = 0; !status && side < 2; side++) {
		status = load_side(&profiles[side], request, request->sides[side]);
		hot_table_build(&tables[side], &profiles[side], &request->style.table);
		out_reset(&about);
		prof_describe(&about, &profiles[side], &tables[side]);
		if (!status)
			cli_note("%c is %s: %s", 'A' + side, request->sides[side],
				 out_string(&about));
		out_printf(&both, "%c is %s: %s. ", 'A' + side, request->sides[side],
			   out_string(&about));
	}
	out_str(&both, "A call's width is the mean of its two shares.");
	if (!status) {
		symbols_note_hint(profile_runtime_hint(&profiles[1]) ?:
					  profile_runtime_hint(&profiles[0]));
		symbols_note_hint(profile_names_hint(&profiles[1]) ?:
					  profile_names_hint(&profiles[0]));
	}
	if (!status && request->format == FLAME)
		write_flame_page(out, profiles, request, out_string(&both));
	else if (!status && request->format == FOLDED)
		folded_write_changes(out, profiles);
	else if (!status)
		prof_print_changes(out, tables, &request->style);
	out_close(&both);
	for (int side = 0; side < 2; side++) {
		hot_table_free(&tables[side]);
		profile_free(&profiles[side]);
	}
	out_close(&about);
	return status;
}

static int prof_main(int argc, char **argv)
{
	struct request request = { .format = FORMAT_UNSET };
	char *database = NULL;
	struct outfile output;
	int status = 0, command_status = 0;

	argc = cli_split_command(argc, argv, &request.selection.source.command);
	for (enum option_id option; (option = cli_option(argc, argv));)
		take_option(&request, option);
	take_operands(&request, argc - optind, argv + optind);
	check(&request);
	/* The threads of two runs have nothing in common but their names. */
	request.selection.with_tids = request.style.table.view == HOT_THREAD && !request.sides[0];
	request.selection.needs_containers = request.style.table.view == HOT_CONTAINER;
	if (!request.selection.source.file)
		request.selection.database = database =
			prof_find_database(request.selection.database);
	if (database) {
		privacy_note_input(NULL);
		check_outside(request.output ?: "", database);
	}
	if (outfile_open(&output, request.output))
		return 1;
	if (request.selection.source.record_first)
		status = source_record(&request.selection.source, &command_status);
	if (!status && request.epochs)
		status = prof_list_epochs(&output.out, database, request.style.json);
	else if (!status)
		status = request.sides[0] ? compare(&output.out, &request) :
					    report(&output.out, &request);
	free(database);
	source_free_options(&request.selection.source);
	if (!status)
		return outfile_commit(&output) ?: command_status;
	outfile_discard(&output);
	return status;
}

ETAP_COMMAND(prof, CLI_EXPLAIN, "show where the CPU went", help, prof_main);
