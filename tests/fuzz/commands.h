/* SPDX-License-Identifier: MIT */
/* Runs etap's commands on a recording within this process, and checks what they print. */
#ifndef TESTS_FUZZ_COMMANDS_H
#define TESTS_FUZZ_COMMANDS_H

#include <stddef.h>
#include <stdint.h>

extern const size_t nr_commands;

/*
 * Runs command @number, modulo their count, in a scratch folder. Returns NULL, or how its output
 * breaks a rule: it is well formed by output.h and not huge, and a failure has a message.
 */
const char *run_command(uint64_t number, const void *recording, size_t size);
const char *command_line(uint64_t number);

#endif
