// SPDX-License-Identifier: MIT
/* Sets libcurl up for a collector, as the specification of OTLP's exporters has it. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "publish.h"
#include "util/cli.h"
#include "util/parse.h"

#define TRACES_PATH "/v1/traces"
#define USUAL_URL "http://localhost:4318"
#define USUAL_TIMEOUT_MS 10000
#define PREFIX "OTEL_EXPORTER_OTLP_"

struct variable {
	char name[64];
	const char *value; /* NULL if it is unset or empty */
	bool is_for_traces;
};

/* The variable for traces wins over the one for all signals. */
static struct variable variable(const char *suffix)
{
	struct variable found = { 0 };

	for (int for_traces = 1; for_traces >= 0 && !found.value; for_traces--) {
		snprintf(found.name, sizeof(found.name), PREFIX "%s%s", for_traces ? "TRACES_" : "",
			 suffix);
		found.value = getenv(found.name);
		found.value = found.value && *found.value ? found.value : NULL;
		found.is_for_traces = for_traces;
	}
	return found;
}

static char *part_of(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	curl_url_get(url, part, &text, 0);
	return text;
}

static void add_traces_path(CURLU *url)
{
	char *path = part_of(url, CURLUPART_PATH), *whole;
	size_t length = strlen(path);

	while (length && path[length - 1] == '/')
		path[--length] = '\0';
	if (length >= strlen(TRACES_PATH) &&
	    !strcmp(path + length - strlen(TRACES_PATH), TRACES_PATH))
		length -= strlen(TRACES_PATH);
	whole = xasprintf("%.*s" TRACES_PATH, (int)length, path);
	curl_url_set(url, CURLUPART_PATH, whole, 0);
	free(whole);
	curl_free(path);
}

static void set_url(struct collector *collector, const char *given)
{
	const struct variable endpoint = variable("ENDPOINT");
	const bool is_by_variables = !strcasecmp(given, "env");
	char *copy = xstrdup(is_by_variables ? endpoint.value ?: USUAL_URL : given), *text, *scheme;
	CURLU *url = curl_url();
	const CURLUcode error =
		curl_url_set(url, CURLUPART_URL, parse_trim(copy), CURLU_GUESS_SCHEME);

	scheme = error ? NULL : part_of(url, CURLUPART_SCHEME);
	if (!scheme || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
		cli_usage("%s takes a URL such as " USUAL_URL ": %s",
			  is_by_variables ? endpoint.name : "--otlp",
			  error ? curl_url_strerror(error) : "only HTTP and HTTPS are spoken");
	if (!is_by_variables || !endpoint.value || !endpoint.is_for_traces)
		add_traces_path(url);
	text = part_of(url, CURLUPART_URL);
	curl_easy_setopt(collector->curl, CURLOPT_URL, text);
	curl_free(text);
	text = part_of(url, CURLUPART_PORT);
	if (text && !strcmp(text, "4317"))
		cli_warn("port 4317 is usually OTLP by gRPC; ETAP speaks OTLP by HTTP, as on 4318");
	curl_free(text);
	curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
	curl_url_set(url, CURLUPART_QUERY, NULL, 0);
	collector->name = part_of(url, CURLUPART_URL);
	curl_free(scheme);
	curl_url_cleanup(url);
	free(copy);
}

static bool is_header_name(const char *name)
{
	return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
					   "0123456789!#$%&'*+-.^_`|~")];
}

/* KEY=VALUE,KEY=VALUE with percent-encoded values. Those are secrets, so no message shows them. */
static struct curl_slist *given_headers(void)
{
	const struct variable headers = variable("HEADERS");
	char *copy = xstrdup(headers.value ?: ""), *rest = copy;
	struct curl_slist *list = NULL;

	for (char *pair; (pair = strsep(&rest, ","));) {
		char *key = parse_trim(strsep(&pair, "=")), *value, *line;

		if (!*key && !pair)
			continue;
		value = pair ? curl_easy_unescape(NULL, parse_trim(pair), 0, NULL) : NULL;
		if (!value || !is_header_name(key) || strpbrk(value, "\r\n"))
			cli_die("%s is to be a list like KEY=VALUE,KEY=VALUE", headers.name);
		line = xasprintf("%s: %s", key, value);
		list = curl_slist_append(list, line);
		free(line);
		curl_free(value);
	}
	free(copy);
	return list;
}

static void set_headers(struct collector *collector)
{
	static const char *const protocols[] = { "http/protobuf", "http/json", NULL };
	static const char *const compressions[] = { "none", "gzip", NULL };
	const struct variable protocol = variable("PROTOCOL"),
			      compression = variable("COMPRESSION");
	const bool is_json =
		protocol.value && cli_keyword(protocol.name, protocol.value, protocols);
	struct curl_slist *headers = given_headers();

	collector->encoding = is_json ? OTLP_JSON : OTLP_PROTOBUF;
	collector->compresses =
		compression.value && cli_keyword(compression.name, compression.value, compressions);
	headers = curl_slist_append(headers, is_json ? "Content-Type: application/json" :
						       "Content-Type: application/x-protobuf");
	if (collector->compresses)
		headers = curl_slist_append(headers, "Content-Encoding: gzip");
	curl_easy_setopt(collector->curl, CURLOPT_HTTPHEADER, headers);
}

static void set_file(const struct collector *collector, CURLoption option, const char *suffix)
{
	const struct variable file = variable(suffix);

	if (!file.value)
		return;
	if (access(file.value, R_OK))
		cli_die("cannot read %s, which %s names: %m; this runs as a user without privilege",
			file.value, file.name);
	curl_easy_setopt(collector->curl, option, file.value);
}

void collector_open(struct collector *collector, const char *url)
{
	const struct variable timeout = variable("TIMEOUT");
	const uint64_t ms =
		timeout.value ? cli_duration(timeout.name, timeout.value, NS_PER_MS) / NS_PER_MS :
				USUAL_TIMEOUT_MS;

	*collector = (struct collector){ .curl = curl_easy_init() };
	if (!collector->curl)
		out_of_memory();
	set_url(collector, url);
	set_headers(collector);
	set_file(collector, CURLOPT_CAINFO, "CERTIFICATE");
	set_file(collector, CURLOPT_SSLCERT, "CLIENT_CERTIFICATE");
	set_file(collector, CURLOPT_SSLKEY, "CLIENT_KEY");
	curl_easy_setopt(collector->curl, CURLOPT_TIMEOUT_MS, (long)ms);
	curl_easy_setopt(collector->curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(collector->curl, CURLOPT_ACCEPT_ENCODING, "gzip");
	curl_easy_setopt(collector->curl, CURLOPT_USERAGENT, "etapd-publish/" ETAP_VERSION);
}
