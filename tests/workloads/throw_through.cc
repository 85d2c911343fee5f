/* Succeeds if an exception gets through call_twice.c. */
extern "C" void call_twice(void (*callback)());

int main()
{
	try {
		call_twice([] { throw 0; });
	} catch (int status) {
		return status;
	}
	return 1;
}
