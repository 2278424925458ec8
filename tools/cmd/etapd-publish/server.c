// SPDX-License-Identifier: MIT
/* Answers GET /metrics with what etapd has counted at that moment. */
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>

#include "publish.h"
#include "util/cli.h"
#include "util/parse.h"
#include "watch/client.h"
#include "watch/metrics.h"

#define MAX_CONNECTIONS 64U
#define MAX_OF_ONE_ADDRESS 16U
#define IDLE_SECONDS 120U

/* PORT, HOST:PORT, [IPV6]:PORT, or :PORT for every address. */
static struct addrinfo *resolve(const char *given)
{
	char *copy = xstrdup(given), *host = parse_trim(copy), *port = strrchr(host, ':');
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE }, *found;
	uint64_t number;
	int error;

	if (port)
		*port++ = '\0';
	if (parse_count(port ?: host, &number) || !number || number > UINT16_MAX ||
	    strchr(host, '/'))
		cli_usage(
			"--metrics takes a port from 1 to 65535, as in 9464, or an address with one, "
			"as in 0.0.0.0:9464; not '%s'",
			given);
	if (*host == '[') {
		host++;
		host[strcspn(host, "]")] = '\0';
	}
	host = !port ? "127.0.0.1" : *host ? host : "0.0.0.0";
	port = xasprintf("%u", (unsigned int)number);
	error = getaddrinfo(host, port, &hints, &found);
	if (error)
		cli_die("cannot serve metrics at %s: %s", given, gai_strerror(error));
	free(port);
	free(copy);
	return found;
}

int server_listen(const char *address)
{
	struct addrinfo *found = resolve(address);
	const int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, MAX_CONNECTIONS))
		cli_die("cannot serve metrics at %s: %m", address);
	freeaddrinfo(found);
	return fd;
}

/* Returns the status. */
static unsigned int write_answer(struct out *body, const char *daemon, const char *method,
				 const char *path)
{
	struct overview overview;
	const char *why_not;

	if (strcmp(path, "/metrics") != 0) {
		out_str(body, "ETAP's metrics are at /metrics\n");
		return MHD_HTTP_NOT_FOUND;
	}
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	why_not = etapd_overview(daemon, &overview);
	if (why_not)
		out_printf(body, "%s\n", why_not);
	else
		metrics_write(body, &overview);
	overview_free(&overview);
	return why_not ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
}

static enum MHD_Result answer(void *daemon, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
			      void **state)
{
	struct MHD_Response *response;
	enum MHD_Result result;
	unsigned int status;
	struct out body;

	(void)version, (void)upload, (void)upload_size, (void)state;
	out_memory(&body);
	status = write_answer(&body, daemon, method, path);
	response =
		MHD_create_response_from_buffer(out_size(&body), body.data, MHD_RESPMEM_MUST_COPY);
	out_close(&body);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, METRICS_CONTENT_TYPE);
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

void server_start(int listener, const char *daemon)
{
	if (!MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, answer, (void *)daemon,
			      MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
			      MAX_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
			      MAX_OF_ONE_ADDRESS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
			      MHD_OPTION_END))
		cli_die("cannot start the HTTP server: %m");
}
