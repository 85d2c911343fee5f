#include "core/pipeline/sinks/push/push_http.h"

#ifdef HAVE_LIBCURL

#include <arpa/inet.h>
#include <curl/curl.h>
#include <dlfcn.h>

#include "core/base/clock.h"
#include "core/base/linkage.h"

/* Linking it would load some thirty other libraries into every run. */
#define LIBRARY "libcurl.so.4"
#define CALL(function) ((typeof(&(function)))dlsym(library, #function))
#define SET(client, option, value) CALL(curl_easy_setopt)((client)->curl, option, value)

#define PUSH_PATH "/push.v1.PusherService/Push"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
#define RETRY_AFTER_SECONDS_MAX 600

/* Enough of a secret to find it by, in a reply that may have cut or escaped the rest. */
#define SECRET_PREFIX 8
#define REPLY_SHOWN 240
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

struct push_client {
	CURL *curl;
	struct curl_slist *headers;
	char *secrets[4];    /* each may be NULL */
	size_t basic_length; /* of "user:password", or 0 */
	char failure[CURL_ERROR_SIZE];
	char reply[REPLY_SHOWN + SECRET_PREFIX + 1]; /* its start */
	size_t reply_size;
};

static void *library;

struct error *libcurl_load(void)
{
	if (is_statically_linked())
		return error_new("a static build cannot push profiles: use one from 'make'");
	if (library)
		return NULL;
	library = dlopen(LIBRARY, RTLD_NOW);
	if (library && CALL(curl_url) && CALL(curl_global_init)(CURL_GLOBAL_DEFAULT) == CURLE_OK)
		return NULL;
	library = NULL;
	return error_new(LIBRARY " cannot be loaded: install libcurl4, 7.66 or later");
}

static bool is_loopback(const char *host)
{
	struct in_addr address;

	return strcasecmp(host, "localhost") == 0 || same_text(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static struct error *check_url(const char *url, bool *is_local)
{
	if (strpbrk(url, "@?#"))
		return error_usage("the server's URL cannot have '@', '?' or '#': every user can "
				   "read a command line, so give credentials in the environment "
				   "or a file");
	if (!starts_with(url, "http://") && !starts_with(url, "https://"))
		return error_usage("the server's URL must start with http:// or https://");

	CURLU *parsed = CALL(curl_url)();
	char *host = NULL;
	bool is_valid = CALL(curl_url_set)(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
			CALL(curl_url_get)(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK;

	*is_local = is_valid && is_loopback(host);
	CALL(curl_free)(host);
	CALL(curl_url_cleanup)(parsed);
	return is_valid ? NULL
			: error_usage("the server's URL has no valid host and port; write it as "
				      "http://HOST:4040");
}

static char *endpoint_of(const char *url)
{
	autofree char *base = xstrdup(url);

	while (ends_with(base, "/"))
		base[strlen(base) - 1] = 0;
	return xasprintf("%s%s", base, ends_with(base, PUSH_PATH) ? "" : PUSH_PATH);
}

static void add_header(struct push_client *client, const char *start, const char *value)
{
	autofree char *header = value ? xasprintf("%s%s", start, value) : NULL;

	if (header)
		client->headers = CALL(curl_slist_append)(client->headers, header);
}

/* A reply that fills the buffer ends the transfer, since only its status matters. */
static size_t on_reply(const char *bytes, size_t size, size_t count, void *context)
{
	struct push_client *client = context;
	size_t kept = MIN(size * count, sizeof(client->reply) - 1 - client->reply_size);

	memcpy(client->reply + client->reply_size, bytes, kept);
	client->reply_size += kept;
	return kept;
}

static int on_progress(void *cancel, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	(void)to_get, (void)got, (void)to_send, (void)sent;
	return *(const atomic_bool *)cancel;
}

static void set_credentials(struct push_client *client, const struct push_server *server)
{
	const char *secrets[] = {server->token, server->password, server->user, server->tenant};

	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		client->secrets[i] = xstrdup_or_null(secrets[i]);
	if (server->user && server->password)
		client->basic_length = strlen(server->user) + 1 + strlen(server->password);
	add_header(client, "X-Scope-OrgID: ", server->tenant);
	add_header(client, "Authorization: Bearer ", server->token);
	SET(client, CURLOPT_USERNAME, server->user);
	SET(client, CURLOPT_PASSWORD, server->password);
}

/* By default libcurl verifies the certificate and its name, and follows no redirect. */
static void set_transport(struct push_client *client, const struct push_server *server)
{
	autofree char *endpoint = endpoint_of(server->url);

	SET(client, CURLOPT_URL, endpoint);
	if (server->ca_file || server->ca_directory) {
		SET(client, CURLOPT_CAINFO, server->ca_file);
		SET(client, CURLOPT_CAPATH, server->ca_directory);
	}
	add_header(client, "Content-Type: ", "application/proto");
	add_header(client, "Expect:", "");
	SET(client, CURLOPT_HTTPHEADER, client->headers);
	SET(client, CURLOPT_USERAGENT, "stacktop/" STACKTOP_VERSION);
	SET(client, CURLOPT_NOSIGNAL, 1L);
	SET(client, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(client, CURLOPT_TIMEOUT, REQUEST_SECONDS);
#if LIBCURL_VERSION_NUM >= 0x075700
	SET(client, CURLOPT_QUICK_EXIT, 1L); /* or a cancel would wait for a name server */
#endif
	SET(client, CURLOPT_ERRORBUFFER, client->failure);
	SET(client, CURLOPT_WRITEFUNCTION, on_reply);
	SET(client, CURLOPT_WRITEDATA, client);
	SET(client, CURLOPT_XFERINFOFUNCTION, on_progress);
	SET(client, CURLOPT_NOPROGRESS, 0L);
}

struct error *push_client_create(const struct push_server *server, struct notices *notices,
				 struct push_client **client)
{
	bool is_local = false;

	TRY(libcurl_load());
	TRY(check_url(server->url, &is_local));

	CURL *curl = CALL(curl_easy_init)();

	if (!curl)
		return error_new("libcurl cannot start");
	*client = xnew(struct push_client);
	(*client)->curl = curl;
	set_credentials(*client, server);
	set_transport(*client, server);

	/* A proxy would take what is meant for this machine to another. */
	if (is_local)
		SET(*client, CURLOPT_PROXY, "");
	else if (starts_with(server->url, "http://") && (server->user || server->token))
		notice_warning(notices, "push-clear-text", server->url);
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	if (!client)
		return;
	CALL(curl_easy_cleanup)(client->curl);
	CALL(curl_slist_free_all)(client->headers);
	for (size_t i = 0; i < ARRAY_SIZE(client->secrets); i++)
		free(client->secrets[i]);
	free(client);
}

static void mask(char *text, const char *secret)
{
	size_t length = strlen(secret), prefix = MIN(length, SECRET_PREFIX);

	for (char *at = text; (at = memmem(at, strlen(at), secret, prefix)); at += prefix)
		memset(at, '*', strnlen(at, length));
}

/* Basic authentication's form of the password, which a server may quote by itself. */
static void mask_base64(char *text, size_t plain_length)
{
	size_t shortest = MIN(plain_length * 4 / 3, 2 * SECRET_PREFIX);

	for (size_t length; *text; text += length ?: 1)
		if ((length = strspn(text, BASE64_DIGITS)) >= shortest)
			memset(text, '*', length);
}

/* A server may quote the request's headers. */
static const char *shown_reply(struct push_client *client)
{
	char *text = client->reply, *encoded;

	text[client->reply_size] = 0;
	if (client->basic_length)
		mask_base64(text, client->basic_length);
	for (size_t i = 0; i < ARRAY_SIZE(client->secrets); i++)
		if (client->secrets[i])
			mask(text, client->secrets[i]);
	if ((encoded = strcasestr(text, "basic ")))
		*encoded = 0;
	text[REPLY_SHOWN] = 0;
	for (size_t end = strlen(text); end && strchr(" \r\n", text[end - 1]);)
		text[--end] = 0;
	return text;
}

static enum push_outcome outcome_of(long status)
{
	if (status / 100 == 2)
		return PUSH_DELIVERED;
	if (status >= 502 && status <= 504)
		return PUSH_UNAVAILABLE;
	return status == 408 || status == 429 || status >= 500 ? PUSH_DEFERRED : PUSH_REFUSED;
}

static const char *advice_for(long status)
{
	if (status / 100 == 3)
		return " (a redirect, which is not followed: give the final URL)";
	if (status == 401 || status == 403)
		return " (check the tenant and the credentials)";
	return status == 404 || status == 405 ? " (give the server's base URL)" : "";
}

static void read_reply(struct push_client *client, long status, struct push_reply *reply)
{
	const char *type = NULL, *text = shown_reply(client);
	curl_off_t seconds = 0;

	CALL(curl_easy_getinfo)(client->curl, CURLINFO_CONTENT_TYPE, &type);
	CALL(curl_easy_getinfo)(client->curl, CURLINFO_RETRY_AFTER, &seconds);
	reply->retry_after = (uint64_t)CLAMP(seconds, 0, RETRY_AFTER_SECONDS_MAX) * SECOND;
	reply->outcome = outcome_of(status);

	/* A login page, or a web application that answers any path. */
	if (type && starts_with(type, "text/html")) {
		text = reply->outcome == PUSH_DELIVERED ? "a web page, and not Pyroscope's reply"
							: "";
		reply->outcome = reply->outcome ?: PUSH_REFUSED;
	}
	snprintf(reply->reason, sizeof(reply->reason), "HTTP %ld%s%s%s", status, advice_for(status),
		 *text ? ": " : "", text);
}

struct push_reply push_client_post(struct push_client *client, const struct buffer *body,
				   const atomic_bool *cancel)
{
	struct push_reply reply = {PUSH_UNAVAILABLE};
	long status = 0;

	client->reply_size = 0;
	SET(client, CURLOPT_XFERINFODATA, cancel);
	SET(client, CURLOPT_POSTFIELDS, buffer_text(body));
	SET(client, CURLOPT_POSTFIELDSIZE, (long)body->size);

	CURLcode code = CALL(curl_easy_perform)(client->curl);

	CALL(curl_easy_getinfo)(client->curl, CURLINFO_RESPONSE_CODE, &status);
	if (status >= 200)
		read_reply(client, status, &reply);
	else
		snprintf(reply.reason, sizeof(reply.reason), "%s%s",
			 code == CURLE_PEER_FAILED_VERIFICATION ? client->failure
								: CALL(curl_easy_strerror)(code),
			 code == CURLE_PEER_FAILED_VERIFICATION
				 ? " (for a private CA, name its file in SSL_CERT_FILE)"
				 : "");
	text_sanitize(reply.reason);
	return reply;
}

#else

struct error *libcurl_load(void)
{
	return error_new("this build cannot push profiles: install libcurl-dev (such as "
			 "libcurl4-openssl-dev) and build again");
}

struct error *push_client_create(const struct push_server *server, struct notices *notices,
				 struct push_client **client)
{
	(void)server, (void)notices, (void)client;
	return libcurl_load();
}

void push_client_destroy(struct push_client *client)
{
	(void)client;
}

struct push_reply push_client_post(struct push_client *client, const struct buffer *body,
				   const atomic_bool *cancel)
{
	(void)client, (void)body, (void)cancel;
	return (struct push_reply){PUSH_REFUSED, .reason = "this build has no libcurl"};
}

#endif
