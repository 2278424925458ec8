/* SPDX-License-Identifier: MIT */
/*
 * How etapd is found and spoken to. A request and its reply are each one packet of words that end
 * in zero bytes. A reply starts with "ok" or "error"; any number of "working" may come before it.
 */
#ifndef ETAP_PROFILE_CONTROL_H
#define ETAP_PROFILE_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#define CONTROL_SYSTEM_DATABASE "/var/lib/etap"
#define CONTROL_SYSTEM_FOLDER "/run/etap"
#define CONTROL_MAX_WORDS 64
#define CONTROL_MAX_LABEL 255
#define CONTROL_SILENCE_SECONDS 10

struct control_message {
	const char *words[CONTROL_MAX_WORDS]; /* those past @count are "" */
	size_t count;
	int fd; /* the file that came with it, or -1 */
	char text[16384];
};

/* Root, and the user that the system's service runs as, have the system's folders. */
bool control_is_system_user(void);
/* Each result is to be freed. The second is NULL if the user has no home. */
char *control_own_socket(void);
char *control_own_database(void);

/* Returns a descriptor or a negative errno. */
int control_connect(const char *path);
/* Connects to $ETAPD_SOCKET, or to the user's own daemon, or to the system's. Sets @path. */
int control_find(char **path);
bool control_address(const char *path, struct sockaddr_un *address);

/* A number as a word, which lasts to the end of the block. */
const char *control_number(char text[24], uint64_t value);
#define CONTROL_NUMBER(value) control_number((char[24]){ 0 }, value)

/* @words ends with NULL; @file is -1 or goes along. These return 0 or a negative errno. */
int control_send(int fd, const char *const words[], int file);
/* -ECONNRESET: the other end has closed. */
int control_receive(int fd, struct control_message *message);
/* -ETIMEDOUT: the daemon is silent. -ETIME: it is still working after @seconds. */
int control_ask(int fd, const char *const words[], int file, unsigned int seconds,
		struct control_message *reply);
/* The same with one word, for the daemon that control_find() finds. */
int control_ask_usual(const char *command, unsigned int seconds, struct control_message *reply);
/* In a reply of "ok" and pairs of words: the one after @key, or "". */
const char *control_value(const struct control_message *reply, const char *key);

#endif
