/* A C library with no exception handling, which ends in a tail call. */
void call_twice(void (*callback)(void));

void call_twice(void (*callback)(void))
{
	if (!callback)
		return;
	callback();
	callback();
}
