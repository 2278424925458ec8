/* SPDX-License-Identifier: MIT */
/* The parts of etapd-publish. @daemon is the path of etapd's socket, or NULL for the usual one. */
#ifndef ETAP_CMD_ETAPD_PUBLISH_H
#define ETAP_CMD_ETAPD_PUBLISH_H

#include <curl/curl.h>

#include "answer.h"
#include "export/otlp/encoder.h"

/* server.c: both end the program if they fail. */
int server_listen(const char *address);
/* Serves from a thread of its own. */
void server_start(int listener, const char *daemon);

struct collector {
	CURL *curl;
	char *name; /* its URL, without a password */
	enum otlp_encoding encoding;
	bool compresses;
};

/* collector.c: by @url, or "env", and the OTEL_EXPORTER_OTLP_ variables. A fault ends the program. */
void collector_open(struct collector *collector, const char *url);

/* delivery.c */
void deliver(const struct collector *collector, const struct out *body, struct delivery *delivery);

/* push.c */
_Noreturn void push_forever(const struct collector *collector, const char *daemon);

#endif
