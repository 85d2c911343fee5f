/* Posts requests to a Pyroscope server through libcurl, which is loaded on first use. */
#pragma once

#include <stdatomic.h>

#include "core/base/notices.h"
#include "core/base/text.h"

/* Each text but the URL may be NULL. */
struct push_server {
	const char *url; /* of the server, with or without the path of its push API */
	const char *tenant;
	const char *user, *password;	    /* for Basic authentication */
	const char *token;		    /* a bearer's */
	const char *ca_file, *ca_directory; /* trusted instead of the system's */
};

enum push_outcome {
	PUSH_DELIVERED,
	PUSH_UNAVAILABLE, /* no request would have got through */
	PUSH_DEFERRED,	  /* this one may be taken later */
	PUSH_REFUSED,	  /* this one never will be */
};

struct push_reply {
	enum push_outcome outcome;
	uint64_t retry_after; /* nanoseconds, or 0 */
	char reason[400];     /* unless delivered. It is safe to show, and has no credentials */
};

struct push_client;

/* The error names the package to install. The first call must come before any thread starts. */
must_check struct error *libcurl_load(void);

/* It copies what it needs, and does not connect. No error shows a URL that may hold a secret. */
must_check struct error *push_client_create(const struct push_server *server,
					    struct notices *notices, struct push_client **client);
void push_client_destroy(struct push_client *client);

/* Blocks for at most 30 s, or for a second after `cancel` is set. It follows no redirect. */
struct push_reply push_client_post(struct push_client *client, const struct buffer *body,
				   const atomic_bool *cancel);
