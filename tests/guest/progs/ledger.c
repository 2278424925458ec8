// SPDX-License-Identifier: MIT
/*
 * Follows the buffers until SIGTERM, and checks in every round that read + lost lies between the
 * module's counts of emitted events before and after it. In the last round, with all events off,
 * the three are equal.
 */
#include <signal.h>

#include <etap/reader.h>

#include "expect.h"

static volatile sig_atomic_t ending;
static uint64_t nr_read, nr_lost;

static void on_term(int number)
{
	ending = number;
}

static uint64_t emitted(struct etap_control *control)
{
	struct etap_ioc_info info = { .size = sizeof(info) };

	EXPECT_EQUAL(etap_control_info(control, &info), 0);
	EXPECT_EQUAL(info.corrupt, 0);
	return info.emitted;
}

static void drain(struct etap_reader *reader, unsigned int cpu)
{
	struct etap_loan loan = { .size = sizeof(loan) };
	struct etap_record record = { .size = sizeof(record) };

	while (etap_reader_borrow(reader, cpu, &loan) > 0) {
		uint64_t count = 0;

		while (etap_reader_next(reader, &loan, &record) > 0)
			count++;
		if (etap_reader_return(reader, &loan))
			continue;
		EXPECT_EQUAL(count, loan.events);
		nr_read += count;
		nr_lost += loan.lost;
	}
}

int main(void)
{
	const struct etap_reader_options options = { sizeof(options), ETAP_READER_OLDEST, 0 };
	struct etap_control *control;
	struct etap_reader *reader;
	uint64_t rounds = 0, owed = 0;
	int last;

	signal(SIGTERM, on_term);
	EXPECT_EQUAL(etap_control_open(&control), 0);
	EXPECT_EQUAL(etap_reader_open(&reader, control, &options), 0);
	do {
		const uint64_t before = emitted(control);

		last = ending;
		/* What is overwritten during one pass is counted in the next, or in one soon after. */
		for (int pass = 0; pass == 0 || (nr_read + nr_lost < before && pass < 1000);
		     pass++) {
			EXPECT_EQUAL(etap_reader_refresh(reader, NULL), 0);
			for (unsigned int cpu = 0; cpu < etap_reader_cpus(reader); cpu++)
				drain(reader, cpu);
		}
		owed = emitted(control);
		EXPECT(before <= nr_read + nr_lost && nr_read + nr_lost <= owed);
		rounds++;
		usleep(200000);
	} while (!last);
	EXPECT_EQUAL(nr_read + nr_lost, owed);
	printf("%llu rounds: %llu read + %llu lost = %llu emitted\n", (unsigned long long)rounds,
	       (unsigned long long)nr_read, (unsigned long long)nr_lost, (unsigned long long)owed);
	return 0;
}
