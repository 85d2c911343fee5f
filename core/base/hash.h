/* Hash functions. They have no random seed, so an id made from them is the same in every run. */
#pragma once

#include "core/base/util.h"

/* A bijection in which every input bit affects every output bit. */
static inline uint64_t hash_word(uint64_t word)
{
	word = (word ^ (word >> 32)) * 0x9e3779b97f4a7c15ULL;
	word = (word ^ (word >> 29)) * 0xd6e8feb86659fd93ULL;
	return word ^ (word >> 32);
}

static inline uint64_t hash_combine(uint64_t seed, uint64_t word)
{
	return hash_word((seed + 1) * 0xa0761d6478bd642fULL + word);
}

static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t word;

	seed = hash_combine(seed, size);
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		seed = hash_combine(seed, word);
	}
	word = 0;
	if (size)
		memcpy(&word, next, size);
	return hash_combine(seed, word);
}

/* NULL is allowed, and hashes differently from "". */
static inline uint64_t hash_text(uint64_t seed, const char *text)
{
	return text ? hash_bytes(seed, text, strlen(text)) : hash_combine(seed, UINT64_MAX);
}

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
