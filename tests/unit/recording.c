// SPDX-License-Identifier: MIT
/* What is written to a recording is read back, and a cut or damaged one never lies. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/writer.h"
#include "unit.h"

#define BLOB 2000

struct sample {
	uint64_t time;
	uint32_t cpu, key, size;
	uint64_t data[20];
};

static const struct trace_event blob = { .id = BLOB, .name = "user.blob" };

/* Few contexts or many, small steps and leaps, stragglers, and payloads of every length. */
static struct sample *make_samples(size_t count, unsigned int keys)
{
	struct sample *samples = calloc(count, sizeof(*samples));
	uint64_t time = 1ULL << 40;

	for (size_t i = 0; i < count; i++) {
		struct sample *sample = &samples[i];

		time += unit_random() >> (24 + unit_random() % 40);
		sample->time = unit_random() % 50 ? time : time - unit_random() % 100000;
		sample->cpu = unit_random() % 2 * (TRACE_MAX_CPUS - 1);
		sample->key = unit_random() % keys;
		sample->size = unit_random() % 21 * 8;
		for (size_t word = 0; word < 20; word++)
			sample->data[word] =
				unit_random() % 3 ? word : unit_random() >> unit_random() % 64;
	}
	return samples;
}

static int write_samples(const struct sample *samples, size_t count, size_t per_frame)
{
	int fd = memfd_create("recording", 0);
	struct trace_writer *writer;

	ck_assert_int_eq(trace_writer_open(&writer, fd, NULL), 0);
	trace_writer_event(writer, &blob);
	for (size_t i = 0; i < count; i++) {
		trace_writer_add(writer, samples[i].time, samples[i].cpu, samples[i].key, BLOB,
				 samples[i].data, samples[i].size);
		if (i % per_frame == per_frame - 1)
			trace_writer_flush(writer);
	}
	ck_assert_int_eq(trace_writer_close(writer), 0);
	return fd;
}

static int open_copy(struct trace **trace, int fd)
{
	lseek(fd, 0, SEEK_SET);
	return trace_open_fd(trace, dup(fd));
}

static bool is_sample(const struct trace_record *record, const struct sample *sample)
{
	return record->time == sample->time && record->cpu == sample->cpu &&
	       record->task->key == sample->key && record->size == sample->size &&
	       !memcmp(record->data, sample->data, sample->size);
}

/* All that is read must be samples, in their order. Returns the counts. */
static struct trace_counts read_samples(struct trace *trace, const struct sample *samples,
					size_t count)
{
	const struct trace_record *record;
	struct trace_counts counts;
	uint64_t newest = 0;
	size_t at = 0;

	while (trace_next(trace, &record) > 0) {
		/* It stands for a damaged stretch. */
		if (record->id == ETAP_EV_LOST && trace_counts(trace)->damaged)
			continue;
		while (at < count && !is_sample(record, &samples[at]))
			at++;
		if (at++ == count || (record->time < newest) != record->flags)
			ck_abort_msg("a record that was never written");
		newest = record->time > newest ? record->time : newest;
	}
	counts = *trace_counts(trace);
	trace_close(trace);
	return counts;
}

TEST(records_come_back_as_written)
{
	static const unsigned int keys[] = { 1, 3, 40, 100000 };
	const size_t count = 66000;

	for (size_t i = 0; i < 4; i++) {
		struct sample *samples = make_samples(count, keys[i]);
		struct trace_counts counts;
		struct trace *trace;

		ck_assert_int_eq(open_copy(&trace, write_samples(samples, count, count)), 0);
		counts = read_samples(trace, samples, count);
		ck_assert_uint_eq(counts.read, count);
		ck_assert(counts.late && !counts.cut && !counts.damaged && !counts.malformed);
		free(samples);
	}
}

TEST(the_largest_payloads_come_back)
{
	static uint8_t data[TRACE_MAX_PAYLOAD];
	int fd = memfd_create("recording", 0);
	const struct trace_record *record;
	struct trace_writer *writer;
	struct trace *trace;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = unit_random();
	ck_assert_int_eq(trace_writer_open(&writer, fd, NULL), 0);
	trace_writer_event(writer, &blob);
	for (int i = 0; i < 40; i++)
		trace_writer_add(writer, i, 0, 1, BLOB, data, sizeof(data));
	ck_assert_int_eq(trace_writer_close(writer), 0);
	ck_assert_int_eq(open_copy(&trace, fd), 0);
	while (trace_next(trace, &record) > 0)
		ck_assert(record->size == sizeof(data) &&
			  !memcmp(record->data, data, sizeof(data)));
	ck_assert_uint_eq(trace_counts(trace)->read, 40);
	trace_close(trace);
}

TEST(a_cut_at_any_byte_gives_the_whole_frames)
{
	struct sample *samples = make_samples(4, 2);
	int fd = write_samples(samples, 4, 2);
	int step = getenv("ETAP_TEST_FULL") ? 1 : 5;
	uint64_t before = 4;

	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size >= 0; size -= size < 20 ? 1 : step) {
		struct trace_counts counts;
		struct trace *trace;

		ck_assert_int_eq(ftruncate(fd, size), 0);
		ck_assert_int_eq(open_copy(&trace, fd), size < 16 ? -ENODATA : 0);
		if (size < 16)
			continue;
		counts = read_samples(trace, samples, 4);
		ck_assert(counts.cut && counts.cut_at <= (uint64_t)size && !counts.damaged);
		ck_assert(counts.read == before || counts.read + 2 == before);
		before = counts.read;
	}
	ck_assert_uint_eq(before, 0);
	free(samples);
}

TEST(damage_costs_one_section_and_is_reported)
{
	struct sample *samples = make_samples(12, 2);
	int fd = write_samples(samples, 12, 3);
	off_t size = lseek(fd, 0, SEEK_END);

	for (off_t at = 16; at < size; at += 1 + unit_random() % 32) {
		struct trace_counts counts;
		struct trace *trace;
		uint8_t byte, wrong;

		ck_assert_int_eq(pread(fd, &byte, 1, at), 1);
		wrong = byte ^ 1 << unit_random() % 8;
		ck_assert_int_eq(pwrite(fd, &wrong, 1, at), 1);
		ck_assert_int_eq(open_copy(&trace, fd), 0);
		counts = read_samples(trace, samples, 12);
		ck_assert(counts.damaged == 1 && counts.damaged_at <= (uint64_t)at);
		ck_assert_uint_ge(counts.read + counts.malformed, 9);
		ck_assert_int_eq(pwrite(fd, &byte, 1, at), 1);
	}
	free(samples);
}

TEST(other_files_are_refused_by_their_cause)
{
	int fd = write_samples(NULL, 0, 1);
	struct trace *trace;

	ck_assert_int_eq(pwrite(fd, "\3", 1, 8), 1);
	ck_assert_int_eq(open_copy(&trace, fd), -EPROTONOSUPPORT);
	ck_assert_int_eq(pwrite(fd, "PERF", 4, 0), 4);
	ck_assert_int_eq(open_copy(&trace, fd), -ENOEXEC);
	ck_assert_int_eq(trace_open_file(&trace, "."), -EISDIR);
}
