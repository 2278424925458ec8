/* SPDX-License-Identifier: MIT */
/*
 * One uprobe or USDT probe, from its spec to its events.
 *
 * A probe is a set of sites, each a breakpoint on one instruction. Returns are seen at a function's
 * own return instructions. The kernel's return probes are never used: they replace the return
 * address on the stack, which ends a program that throws, or moves or switches its stacks.
 */
#ifndef ETAP_CAPTURE_UPROBES_PROBE_H
#define ETAP_CAPTURE_UPROBES_PROBE_H

#include "capture/uprobes/code.h"
#include "capture/uprobes/probes.h"

#define PROBE_MAX 256
#define PROBE_MAX_COPIES 64
#define PROBE_MAX_SITES 1024 /* of one probe */

enum arg_type {
	ARG_NONE, /* not recorded, but it takes its register */
	ARG_SIGNED,
	ARG_UNSIGNED,
	ARG_HEX,
	ARG_BOOL,
	ARG_STRING,
	ARG_UNKNOWN, /* a number; and, as a guess, the text that it points to */
};

struct arg {
	enum arg_type type;
	unsigned int size; /* in bytes; 0 for the program's word */
	char name[ETAP_FIELD_NAME_SIZE - sizeof("_guess") + 1];
};

struct signature {
	struct arg args[PROBE_MAX_ARGS], result;
	unsigned int nr_args;
};

/* One function of the probe's name, or one copy that the compiler made of it. */
struct copy {
	const char *symbol; /* valid only while the probe is being looked for */
	struct range code;
	uint64_t call_site; /* where its calls are seen: its start, or a few instructions on */
	bool is_local; /* no other file can call it */
	bool is_clone; /* its arguments may differ from those of the source */
	bool is_part; /* the rest of a function whose start the compiler split off to inline it */
	struct signature signature;
	struct probe_source args[PROBE_MAX_ARGS];
	bool result_is_guess; /* the compiler was free to drop it, and does not say if it did */
	unsigned int twin; /* the first copy with an equal signature; they share their events */
};

/* What a hit at a site says. One instruction may have several roles; they apply in this order. */
enum site_role {
	SITE_RESUME = 1, /* it follows a call of the function, so that call has returned */
	SITE_CALL = 2, /* the function starts; or the USDT probe is passed */
	SITE_RESTART = 4, /* a jump to the function's start, which is no new call */
	SITE_TAIL_CALL = 8, /* a jump to code whose returns are not probed */
	SITE_INDIRECT = 16, /* a jump that is such a tail call if it leaves the probed code */
	SITE_RETURN = 32,
};

struct site {
	uint64_t address;
	uint64_t offset, semaphore; /* in the file */
	unsigned int roles;
	unsigned int copy; /* that it lies in; PROBE_MAX_COPIES in another function's code */
	uint16_t signed_args; /* a bit for each value that is to be sign-extended */
	struct probe_plan plan;
};

struct probe {
	bool usdt;
	char *path, *provider, *name;
	struct signature given;
	bool args_given, result_given;
	bool returns; /* its returns are recorded too */
	struct copy *copies; /* a USDT probe has one, for its signature */
	size_t nr_copies, copies_capacity;
	struct site *sites;
	size_t nr_sites, sites_capacity;
	struct range *covered; /* the code whose returns are probed */
	size_t nr_covered, covered_capacity;
	unsigned int popped; /* bytes that returning takes off the stack */
};

/* These three return an exit status. */
int probe_parse(struct probe *probe, const char *spec);
int probe_find_function(struct probe *probe, const struct code *code);
int probe_find_usdt(struct probe *probe, const struct code *code);

/* Adds @roles to the site at @address, which is made if need be. Valid until the next call. */
struct site *probe_add_site(struct probe *probe, const struct code *code, uint64_t address,
			    unsigned int roles);

static inline bool arg_has_text(const struct arg *arg)
{
	return arg->type == ARG_STRING || arg->type == ARG_UNKNOWN;
}

/* ---- signature.c ---- */

/* Sets the signature of @copy, and where its arguments are. False if no debug data describes it. */
bool probe_read_signature(const struct probe *probe, const struct code *code, struct copy *copy);
/* How often the compiler inlined the function that starts at @address, in that function's unit. */
unsigned int probe_count_inlined(const struct code *code, uint64_t address);

/* ---- exits.c ---- */

/*
 * Adds the sites at which calls end or restart. @cold lists the function's seldom-run pieces.
 * False if some code could not be followed, so that returns may be missed.
 */
bool probe_find_exits(struct probe *probe, const struct code *code, const struct range *cold,
		      size_t nr_cold);

/* ---- operand.c ---- */

/* Reads a USDT argument's place, in assembler syntax, for the site at @address. Unknown if it cannot. */
struct probe_source probe_parse_operand(const struct code *code, uint64_t address, const char *text,
					unsigned int size);

#endif
