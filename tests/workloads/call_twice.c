/* A C library that knows nothing of exceptions, and ends in a tail call. */
void call_twice(void (*callback)(void));

void call_twice(void (*callback)(void))
{
	if (!callback)
		return;
	callback();
	callback();
}
