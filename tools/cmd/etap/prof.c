// SPDX-License-Identifier: MIT
/* etap prof: shows where the CPU went, from the profile database or from a recording. */
#include "prof.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/outfile.h"
#include "util/parse.h"
#include "capture/source/source.h"
#include "print/prof/hotspots.h"
#include "export/flame.h"

static const char help[] =
	"Usage: etap prof [OPTION]... [FILE]\n"
	"Shows where the CPU went: from etapd's database, or from a recording FILE\n"
	"made with `etap record --sample HZ`.\n"
	"\n"
	"Which samples (all, unless narrowed):\n"
	"      --db DIR        this database, not the running daemon's or the default\n"
	"      --epoch NAME    one epoch: its name, latest or previous\n"
	"      --since TIME    2h, yesterday, 14:30 or '2026-03-01 14:30'\n"
	"      --until TIME    likewise\n"
	"      --label LABEL   those of `etapctl label LABEL`\n"
	"      --process NAME  those of processes with this name\n"
	"  -p, --pid PID       those of one process\n" SOURCE_HELP_TIME "\n"
	"What to show:\n"
	"      --by WHAT       function (the default), image, process, pid, label or line\n"
	"      --callers NAME  who calls this function\n"
	"      --callees NAME  what it calls\n"
	"      --list NAME     its source, with the samples of each line\n"
	"      --source-dir DIR  where that source is, if it has moved\n"
	"      --diff A B      what changed from A to B: epochs, labels or recordings\n"
	"      --epochs        the epochs of the database\n"
	"      --sort ORDER    self (the default), or total, which includes callees\n"
	"      --inlines       charge samples to inlined functions, not to their hosts\n"
	"  -n, --top N         this many rows (30; 0 for all, as with --json)\n"
	"      --json          one object per row\n"
	"      --format FORMAT text, json, flame, folded or pprof\n"
	"  -o, --output FILE   write here; .html, .folded, .pprof and .pb.gz set the format\n"
	"\n"
	"Examples:\n"
	"  etap prof --since yesterday --by process\n"
	"  etap prof --process postgres -o flame.html\n"
	"  etap prof --diff previous latest\n"
	"  etap record --sample 999 -o run.etap -- ./app && etap prof --list main run.etap\n";

enum format {
	TEXT,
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

enum {
	DB = 256,
	EPOCH,
	SINCE,
	UNTIL,
	LABEL,
	PROCESS,
	FROM,
	TO,
	BY,
	CALLERS,
	CALLEES,
	LIST,
	SOURCE_DIR,
	DIFF,
	EPOCHS,
	SORT,
	INLINES,
	AS_JSON,
	FORMAT
};

static const struct option options[] = {
	{ "db", required_argument, NULL, DB },
	{ "epoch", required_argument, NULL, EPOCH },
	{ "since", required_argument, NULL, SINCE },
	{ "until", required_argument, NULL, UNTIL },
	{ "label", required_argument, NULL, LABEL },
	{ "process", required_argument, NULL, PROCESS },
	{ "pid", required_argument, NULL, 'p' },
	{ "from", required_argument, NULL, FROM },
	{ "to", required_argument, NULL, TO },
	{ "by", required_argument, NULL, BY },
	{ "callers", required_argument, NULL, CALLERS },
	{ "callees", required_argument, NULL, CALLEES },
	{ "list", required_argument, NULL, LIST },
	{ "source-dir", required_argument, NULL, SOURCE_DIR },
	{ "diff", required_argument, NULL, DIFF },
	{ "epochs", no_argument, NULL, EPOCHS },
	{ "sort", required_argument, NULL, SORT },
	{ "inlines", no_argument, NULL, INLINES },
	{ "top", required_argument, NULL, 'n' },
	{ "json", no_argument, NULL, AS_JSON },
	{ "format", required_argument, NULL, FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ 0 },
};

static bool take_selection(struct prof_selection *selection, int option)
{
	const char **texts[] = { [0] = &selection->database,
				 [EPOCH - DB] = &selection->epoch,
				 [LABEL - DB] = &selection->filter.label,
				 [PROCESS - DB] = &selection->filter.process,
				 [FROM - DB] = &selection->from,
				 [TO - DB] = &selection->to };

	if (option == SINCE)
		selection->since = cli_date("--since", optarg);
	else if (option == UNTIL)
		selection->until = cli_date("--until", optarg);
	else if (option == 'p')
		selection->filter.pid = (uint32_t)cli_count("--pid", optarg, 1, INT32_MAX);
	else if (option >= DB && option <= TO)
		*texts[option - DB] = option == EPOCH ? parse_trim(optarg) : optarg;
	else
		return false;
	return true;
}

static void take_view(struct request *request, int option)
{
	static const char *const views[] = { "function", "image", "process", "pid",
					     "label",	 "line",  NULL };
	static const char *const names[] = { "--by", "--callers", "--callees", "--list" };
	struct hot_options *table = &request->style.table;

	if (request->view_option && request->view_option != names[option - BY])
		cli_usage("%s and %s cannot be combined", request->view_option, names[option - BY]);
	request->view_option = names[option - BY];
	table->view =
		option == BY ? cli_keyword("--by", optarg, views) : HOT_CALLERS + option - CALLERS;
	table->function = option == BY ? NULL : parse_trim(optarg);
}

static void take_option(struct request *request, int option)
{
	static const char *const formats[] = { "text", "json", "flame", "folded", "pprof", NULL };
	static const char *const orders[] = { "self", "total", NULL };
	struct prof_style *style = &request->style;

	switch (option) {
	case SOURCE_DIR:
		style->source_dir = optarg;
		break;
	case DIFF:
		request->sides[request->sides[0] != NULL] = optarg;
		break;
	case EPOCHS:
		request->epochs = true;
		break;
	case SORT:
		style->table.by_total = cli_keyword("--sort", optarg, orders);
		break;
	case INLINES:
		style->table.inlines = true;
		break;
	case 'n':
		style->top = cli_count("--top", optarg, 0, UINT32_MAX);
		style->top = style->top ? style->top : SIZE_MAX;
		break;
	case AS_JSON:
	case FORMAT:
		request->format =
			option == FORMAT ? cli_keyword("--format", optarg, formats) : JSON;
		break;
	case 'o':
		request->output = optarg;
		break;
	default:
		take_view(request, option);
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
	return TEXT;
}

static void take_operands(struct request *request, int count, char **words)
{
	struct prof_selection *selection = &request->selection;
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
	else if (count)
		selection->file = *words;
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
	if (selection->file && (selection->epoch || selection->filter.label || request->epochs))
		cli_usage("a recording has no epochs and no labels; those are in etapd's database");
	if (!selection->file && (selection->from || selection->to))
		cli_usage(
			"--from and --to are for a recording; a database takes --since and --until");
	if (selection->until && selection->until <= selection->since)
		cli_usage("--until must be later than --since");
	if (request->format > JSON &&
	    (request->view_option || request->sides[0] || request->epochs))
		cli_usage("this format holds whole stacks, so it takes no %s",
			  request->view_option ? request->view_option : "--diff or --epochs");
	if (request->sides[0] && style->table.view == HOT_LISTING)
		cli_usage("--diff and --list cannot be combined; try --diff with --by line");
	if (request->format == PPROF && !request->output && isatty(STDOUT_FILENO))
		cli_usage("pprof's format is binary; name a file with -o");
	if (request->output && selection->file && outfile_same(request->output, selection->file))
		cli_usage("-o %s would replace the recording", request->output);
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
	else if (filter->process || filter->pid)
		cli_note("no samples are of that process; --by pid lists them");
	else
		cli_note("there are no samples of that time; an idle CPU gives none");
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
	if (!status && !profile.samples)
		explain_no_samples(&request->selection);
	if (status)
		;
	else if (style->table.function && !table.matched)
		status = explain_no_function(&profile, style->table.function);
	else if (request->format == FLAME)
		flame_page(out, &profile, "CPU profile", out_string(&about));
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
	const char *ending = strrchr(name, '.');

	return ending && !strcmp(ending, ".etap") && !access(name, F_OK);
}

static int load_side(struct profile *profile, const struct request *request, const char *name)
{
	struct prof_selection selection = request->selection;
	int status;

	if (!strncmp(name, "file:", 5) || names_recording(name))
		selection.file = name + (strncmp(name, "file:", 5) ? 0 : 5);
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
	struct out about;
	int status = 0;

	out_memory(&about);
	for (int side = 0; !status && side < 2; side++) {
		status = load_side(&profiles[side], request, request->sides[side]);
		hot_table_build(&tables[side], &profiles[side], &request->style.table);
		out_reset(&about);
		prof_describe(&about, &profiles[side], &tables[side]);
		if (!status)
			cli_note("%c is %s: %s", 'A' + side, request->sides[side],
				 out_string(&about));
	}
	if (!status)
		prof_print_changes(out, tables, &request->style);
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
	int status;

	for (int option; (option = cli_option(argc, argv, "n:o:p:", options)) != -1;)
		if (!take_selection(&request.selection, option))
			take_option(&request, option);
	take_operands(&request, argc - optind, argv + optind);
	check(&request);
	if (outfile_open(&output, request.output))
		return 1;
	if (!request.selection.file)
		request.selection.database = database =
			prof_find_database(request.selection.database);
	if (request.epochs)
		status = prof_list_epochs(&output.out, database, request.style.json);
	else
		status = request.sides[0] ? compare(&output.out, &request) :
					    report(&output.out, &request);
	free(database);
	if (!status)
		return outfile_commit(&output);
	outfile_discard(&output);
	return status;
}

ETAP_COMMAND(prof, CLI_EXPLAIN, "show where the CPU went", help, prof_main);
