// SPDX-License-Identifier: MIT
/*
 * Three threads take orders in one SQLite database. SQLite's trace callback makes each statement a
 * span, so SQLite itself is unchanged.
 *
 *	cc shop.c $(pkg-config --cflags --libs etap sqlite3) -pthread -o shop
 */
#include <err.h>
#include <etap.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>

#define CLERKS 3
#define ORDERS_EACH 20

static const char *path;
static atomic_int orders_left = CLERKS * ORDERS_EACH;

static int on_trace(unsigned int type, void *context, void *statement, void *detail)
{
	(void)context;
	(void)detail;
	if (type == SQLITE_TRACE_STMT) {
		ETAP_BEGIN("statement");
		ETAP_EVENT("sql", ETAP_STR("text", sqlite3_sql(statement)));
	} else {
		ETAP_END("statement");
	}
	return 0;
}

static void execute(sqlite3 *database, const char *sql)
{
	if (sqlite3_exec(database, sql, NULL, NULL, NULL))
		errx(1, "%s: %s", sql, sqlite3_errmsg(database));
}

static sqlite3 *open_shop(void)
{
	sqlite3 *database;

	if (sqlite3_open(path, &database))
		errx(1, "%s: %s", path, sqlite3_errmsg(database));
	sqlite3_busy_timeout(database, 60000);
	return database;
}

static void *clerk(void *name)
{
	sqlite3 *database = open_shop();

	pthread_setname_np(pthread_self(), name);
	execute(database, "SELECT count(*) FROM orders");
	sqlite3_trace_v2(database, SQLITE_TRACE_STMT | SQLITE_TRACE_PROFILE, on_trace, NULL);
	for (int i = 0; i < ORDERS_EACH; i++) {
		ETAP_SCOPE("order");
		execute(database, "INSERT INTO orders VALUES (random())");
		ETAP_COUNTER("orders_left", --orders_left);
	}
	sqlite3_close(database);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[CLERKS];
	char names[CLERKS][16];
	sqlite3 *database;

	path = argc > 1 ? argv[1] : "shop.db";
	database = open_shop();
	execute(database, "PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS orders(item)");
	for (int i = 0; i < CLERKS; i++) {
		snprintf(names[i], sizeof(names[i]), "clerk-%d", i + 1);
		if (pthread_create(&threads[i], NULL, clerk, names[i]))
			errx(1, "cannot start a thread");
	}
	for (int i = 0; i < CLERKS; i++)
		pthread_join(threads[i], NULL);
	return sqlite3_close(database);
}
