#include "core/base/byte_stream.h"

#include <zlib.h>

#include "core/base/file.h"
#include "tests/unit/unit.h"

#define SIZE (3 * MIB)

/* Compresses as a running recording does: flushed, with no gzip trailer. */
static size_t pack_unfinished(const void *bytes, size_t size, uint8_t *packed, size_t room)
{
	z_stream state = {.next_in = (void *)bytes,
			  .avail_in = (uInt)size,
			  .next_out = packed,
			  .avail_out = (uInt)room};

	require(deflateInit2(&state, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	require(deflate(&state, Z_SYNC_FLUSH) == Z_OK && !state.avail_in);
	deflateEnd(&state);
	return room - state.avail_out;
}

static void read_at_random(struct byte_stream *stream, const uint8_t *expected, uint64_t *seed)
{
	for (size_t at = 0; at < SIZE;) {
		size_t wanted = 1 + random_below(seed, (size_t)1 << random_below(seed, 21));
		struct reader bytes = byte_stream_peek(stream, wanted);
		size_t step = random_below(seed, 2 * wanted);

		require(bytes.size >= MIN(wanted, SIZE - at) && bytes.size <= SIZE - at);
		require(memcmp(bytes.data, expected + at, bytes.size) == 0);
		assert_int_equal(byte_stream_skip(stream, step), at + step <= SIZE);
		at = MIN(at + step, SIZE);
		assert_int_equal(byte_stream_position(stream), at);
	}
	assert_int_equal(byte_stream_peek(stream, 1).size, 0);
	assert_ok(byte_stream_check(stream));
}

TEST(any_peeks_and_skips_see_the_same_bytes)
{
	autofree uint8_t *plain = xmalloc(SIZE), *packed = xmalloc(2 * SIZE);
	uint64_t seed = 1;

	for (size_t i = 0; i < SIZE; i++)
		plain[i] = (uint8_t)random_below(&seed, 16);

	size_t packed_size = pack_unfinished(plain, SIZE, packed, 2 * SIZE);

	for (int round = 0; round < 6; round++) {
		bool is_packed = round % 2;
		struct byte_stream *stream =
			is_packed ? byte_stream_over("packed", packed, packed_size)
				  : byte_stream_over("plain", plain, SIZE);

		read_at_random(stream, plain, &seed);
		assert_int_equal(byte_stream_ending(stream),
				 is_packed ? STREAM_CUT_OFF : STREAM_WHOLE);
		byte_stream_close(stream);
	}
}

struct trickle {
	struct byte_stream *stream;
	int fd;
	struct reader bytes;
};

/* Each time that the reader would wait it gets one more byte, and after the last it is stopped. */
static void trickle_one(void *context)
{
	struct trickle *trickle = context;

	if (reader_left(&trickle->bytes))
		require(file_write_all(trickle->fd, reader_bytes(&trickle->bytes, 1), 1));
	else
		byte_stream_stop(trickle->stream);
}

TEST(an_open_pipe_returns_the_bytes_that_have_arrived)
{
	uint8_t packed[128];
	int ends[2];

	require(pipe(ends) == 0);

	autoclose int reading = ends[0], writing = ends[1];
	autofree char *path = xasprintf("/proc/self/fd/%d", reading);
	struct trickle trickle = {
		.fd = writing,
		.bytes = reader_over(packed, pack_unfinished("so far", 6, packed, sizeof(packed)))};

	assert_ok(byte_stream_open(path, &trickle.stream));
	byte_stream_on_idle(trickle.stream, trickle_one, &trickle);
	assert_memory_equal(byte_stream_peek(trickle.stream, 6).data, "so far", 6);
	assert_int_equal(byte_stream_ending(trickle.stream), STREAM_WHOLE);
	assert_int_equal(byte_stream_peek(trickle.stream, 7).size, 6);
	assert_int_equal(byte_stream_ending(trickle.stream), STREAM_STOPPED);
	byte_stream_close(trickle.stream);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_peeks_and_skips_see_the_same_bytes),
		cmocka_unit_test(an_open_pipe_returns_the_bytes_that_have_arrived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
