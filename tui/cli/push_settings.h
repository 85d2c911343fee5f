/* The settings of --push: from the flags, the environment and a file of credentials. */
#pragma once

#include "core/pipeline/sinks/push/pusher.h"
#include "tui/options/options.h"

/* Zero is empty. */
struct push_settings {
	struct pusher_options pusher;
	struct arena strings;
};

/*
 * Removes the credentials from the environment, so that a launched command does not get them. Call
 * it before any thread starts. No error shows a credential.
 */
must_check struct error *push_settings_read(const struct options *options, struct notices *notices,
					    struct push_settings *settings);
void push_settings_free(struct push_settings *settings);
