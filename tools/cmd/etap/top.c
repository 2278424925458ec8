// SPDX-License-Identifier: MIT
/* etap top: a live screen of services, and of the latest incidents. */
#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "top.h"
#include "trace/clock.h"
#include "util/options.h"
#include "watch/print.h"

#define ESCAPE 27
#define SIDEWAYS 20

static const struct cli_help help[] = {
	TEXT("Usage: etap top [OPTION]...\n"
	     "Shows each service's requests and the latest incidents. Enter explains the chosen one,\n"
	     "and q goes back or ends. It asks etapd; if that is not watching, it watches by itself.\n"
	     "\n"),
	TAKES_AS(OVER, "watch by itself, for requests slower than TIME (or auto)"),
	TAKES_AS(INTERVAL, "refresh each TIME (1s)"),
	TAKES(SOCKET),
	TEXT("\n"
	     "Example:\n"
	     "  sudo etap top\n"),
	{},
};

struct screen {
	struct top_feed feed;
	struct out line;
	int row;
	uint64_t chosen; /* an incident's number; 0 follows the latest */
	char *text; /* of the incident that is being explained, or NULL */
	int top, left; /* how far that is scrolled */
};

/* Inserted text is cut at the edge, where added text would wrap. */
static void end_row(struct screen *screen, int attributes)
{
	attrset(attributes);
	mvhline(screen->row, 0, ' ' | attributes, COLS);
	mvinsstr(screen->row++, 0, out_string(&screen->line));
	out_reset(&screen->line);
}

static void draw_heading(struct screen *screen, const struct overview *now)
{
	struct out *line = &screen->line;

	out_printf(line, "etap top  %s  %s", TIME_OF_DAY(wall_ns(), false),
		   screen->feed.watcher ? "watching by itself" : "from etapd");
	if (now->over_budget)
		out_str(line, "; explains a sample, to keep to its budget");
	if (now->lost_records)
		out_printf(line, "; %s records lost", COUNT(now->lost_records));
	if (now->failed_windows)
		out_printf(line, "; %s windows failed", COUNT(now->failed_windows));
	end_row(screen, A_BOLD);
	out_str(line, screen->feed.trouble[0] ? "Not watching: " : "");
	out_text(line, screen->feed.trouble);
	end_row(screen, A_BOLD);
}

struct service_row {
	const struct service_counts *total;
	struct service_counts lately;
	uint64_t count;
};

static int most_notable_first(const void *left, const void *right)
{
	const struct service_row *a = left, *b = right;
	const bool slow[] = { a->lately.slow || a->lately.explained,
			      b->lately.slow || b->lately.explained };

	if (slow[0] != slow[1])
		return slow[0] ? -1 : 1;
	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return strcmp(a->total->name, b->total->name) ?:
							strcmp(a->total->address, b->total->address);
}

static void draw_service(struct screen *screen, const struct service_row *row, double seconds)
{
	const struct service_counts *total = row->total;
	const uint64_t *buckets = row->lately.buckets;
	struct out *line = &screen->line;

	out_printf(line, "%8.1f %8s %8s %8s %7s  %-8s ",
		   seconds > 0 ? (double)row->count / seconds : 0,
		   row->count ? DURATION(buckets_percentile(buckets, 50)) : "-",
		   row->count ? DURATION(buckets_percentile(buckets, 99)) : "-",
		   total->threshold == OVER_OFF ? "off" : DURATION(total->threshold),
		   COUNT(total->explained + service_unexplained(total)),
		   main_cause(row->lately.spent)    ?:
			   main_cause(total->spent) ?:
						      "-");
	service_words(line, total->name, total->address, total->outgoing);
	out_str(line, total->multiplexed ? " (multiplexed)" : "");
	end_row(screen, row->lately.slow ? A_BOLD : A_NORMAL);
}

static void draw_services(struct screen *screen, const struct overview *now, int room)
{
	const struct overview *before = top_feed_oldest(&screen->feed);
	struct service_row *rows = xcalloc(now->nr_services + 1, sizeof(*rows));
	const int count = (int)now->nr_services, shown = count > room ? room - 1 : count;

	for (int i = 0; i < count; i++) {
		rows[i].total = &now->services[i];
		rows[i].lately = service_since(rows[i].total, before);
		rows[i].count = buckets_count(rows[i].lately.buckets);
	}
	qsort(rows, (size_t)count, sizeof(*rows), most_notable_first);
	out_printf(&screen->line, "%8s %8s %8s %8s %7s  %-8s service", "req/s", "p50", "p99",
		   "over", "slow", "cause");
	end_row(screen, A_REVERSE);
	for (int i = 0; i < shown; i++)
		draw_service(screen, &rows[i], (double)(now->time - before->time) / NS_PER_S);
	if (shown < count)
		out_printf(&screen->line, "%46sand %d more", "", count - (shown > 0 ? shown : 0));
	else if (!count)
		out_str(&screen->line, "No request has been seen yet.");
	if (out_size(&screen->line))
		end_row(screen, A_NORMAL);
	free(rows);
}

/* How many incidents are later than the chosen one. */
static size_t place_of_chosen(const struct screen *screen)
{
	const struct incidents *incidents = &screen->feed.incidents;

	for (size_t i = 0; i < incidents->count; i++)
		if (incidents->all[i].number == screen->chosen)
			return incidents->count - 1 - i;
	return 0;
}

static const struct incident *incident_at(const struct screen *screen, size_t place)
{
	const struct incidents *incidents = &screen->feed.incidents;

	return place < incidents->count ? &incidents->all[incidents->count - 1 - place] : NULL;
}

static void draw_incidents(struct screen *screen)
{
	const size_t chosen = place_of_chosen(screen);
	const size_t room = LINES - screen->row > 3 ? (size_t)(LINES - screen->row - 2) : 1;
	const struct incident *incident;

	out_printf(&screen->line, "  %-8s %9s %8s  %s", "time", "length", "victims",
		   "service: culprit");
	end_row(screen, A_REVERSE);
	for (size_t place = chosen < room ? 0 : chosen + 1 - room;
	     screen->row < LINES - 1 && (incident = incident_at(screen, place)); place++) {
		out_printf(&screen->line, "%c %-8s %9s%c%8s  %s: %s", place == chosen ? '>' : ' ',
			   TIME_OF_DAY(incident->start, false),
			   DURATION((uint64_t)(incident->end - incident->start)),
			   incident->open ? '+' : ' ', COUNT(incident->victims), incident->service,
			   incident->culprit);
		end_row(screen, place == chosen ? A_BOLD : A_NORMAL);
	}
	if (!screen->feed.incidents.count) {
		out_str(&screen->line, "  No incident so far.");
		end_row(screen, A_NORMAL);
	}
}

static void draw_text(struct screen *screen)
{
	int skipped = 0;

	for (const char *at = screen->text, *end; *at && screen->row < LINES - 1;
	     at = end + !!*end) {
		end = strchrnul(at, '\n');
		if (skipped++ < screen->top)
			continue;
		/* Past as many characters, each with its later bytes. */
		for (int i = 0; i < screen->left && at < end; i++)
			while (++at < end && (*at & 0xc0) == 0x80)
				;
		out_bytes(&screen->line, at, (size_t)(end - at));
		end_row(screen, A_NORMAL);
	}
	if (screen->top && screen->top >= skipped)
		screen->top = skipped - 1;
}

static void draw(struct screen *screen)
{
	const struct overview *now = top_feed_latest(&screen->feed);

	erase();
	screen->row = 0;
	if (screen->text) {
		draw_text(screen);
		out_str(&screen->line, "q back   arrows scroll");
	} else {
		draw_heading(screen, now);
		draw_services(screen, now, LINES / 2 - 2);
		screen->row++;
		draw_incidents(screen);
		out_str(&screen->line, "Enter explains   arrows choose   q ends");
	}
	screen->row = LINES - 1;
	end_row(screen, A_DIM);
	refresh();
}

static void explain(struct screen *screen)
{
	const struct incident *incident = incident_at(screen, place_of_chosen(screen));
	const struct verdict *worst =
		incident ? map_get(&screen->feed.verdicts, incident->worst) : NULL;

	if (!worst)
		return;
	print_incident(&screen->line, incident, worst);
	screen->text = xstrdup(out_string(&screen->line));
	screen->top = screen->left = 0;
	out_reset(&screen->line);
}

static int rows_moved_by(int key)
{
	if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
		return key == KEY_DOWN || key == 'j' ? 1 : -1;
	if (key == KEY_NPAGE || key == ' ' || key == KEY_PPAGE)
		return key == KEY_PPAGE ? -LINES / 2 : LINES / 2;
	return 0;
}

static void move_choice(struct screen *screen, int rows)
{
	const long last = (long)screen->feed.incidents.count - 1;
	const long place = (long)place_of_chosen(screen) + rows;
	const struct incident *incident =
		incident_at(screen, (size_t)(place < last ? place : last));

	screen->chosen = incident && place > 0 ? incident->number : 0;
}

/* Returns false if it is to end. */
static bool take_key(struct screen *screen, int key)
{
	const bool leaves = key == 'q' || key == 'Q' || key == ESCAPE;
	const bool enters = key == '\n' || key == '\r' || key == KEY_ENTER;

	if (!screen->text && leaves)
		return false;
	if (screen->text && (leaves || enters)) {
		free(screen->text);
		screen->text = NULL;
	} else if (screen->text) {
		screen->top += rows_moved_by(key);
		screen->top = screen->top > 0 ? screen->top : 0;
		screen->left += key == KEY_RIGHT ? SIDEWAYS : 0;
		screen->left -= key == KEY_LEFT && screen->left ? SIDEWAYS : 0;
	} else if (enters) {
		explain(screen);
	} else if (rows_moved_by(key)) {
		move_choice(screen, rows_moved_by(key));
	}
	return true;
}

static void run(struct screen *screen, uint64_t interval)
{
	uint64_t refresh_at = 0;

	/* A terminal that has hung up stays readable. */
	while (isatty(STDIN_FILENO)) {
		const uint64_t now = monotonic_ns();
		bool has_changed = now >= refresh_at;

		if (has_changed) {
			top_feed_refresh(&screen->feed);
			refresh_at = now + interval;
		}
		for (int key; (key = getch()) != ERR; has_changed = true)
			if (!take_key(screen, key))
				return;
		if (has_changed)
			draw(screen);
		top_feed_wait(&screen->feed, STDIN_FILENO,
			      (int)((refresh_at - now) / NS_PER_MS) + 1);
	}
}

static int show(struct screen *screen, uint64_t interval)
{
	SCREEN *terminal;

	setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return cli_error("the terminal '%s' is not known; set TERM", getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(50);
	curs_set(0);
	out_memory(&screen->line);
	run(screen, interval);
	out_close(&screen->line);
	endwin();
	delscreen(terminal);
	free(screen->text);
	return 0;
}

static int top_main(int argc, char **argv)
{
	struct screen screen = { .feed.rules = watch_default_rules() };
	uint64_t interval = NS_PER_S;
	int status;

	for (enum option_id option; (option = cli_option(argc, argv));) {
		if (option == OPT_OVER)
			screen.feed.rules.over = cli_threshold("--over", optarg);
		else if (option == OPT_SOCKET)
			screen.feed.socket = optarg;
		else
			interval = cli_duration("--interval", optarg, NS_PER_S);
	}
	if (optind < argc)
		cli_usage("top takes no argument; for a recording, use `etap why %s`",
			  argv[optind]);
	if (interval < 100 * NS_PER_MS || interval > 3600 * NS_PER_S)
		cli_usage("--interval must be from 100ms to 1h");
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return cli_error("top needs a terminal; in a script, use `etap why --since 10min`");
	status = top_feed_open(&screen.feed) ?: show(&screen, interval);
	top_feed_close(&screen.feed);
	return status;
}

ETAP_COMMAND(top, CLI_EXPLAIN, "show services and their incidents, live", help, top_main);
