/* Twenty threads wait for ever, and the main thread spins. */
#include <pthread.h>
#include <unistd.h>

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < 20; i++)
		pthread_create(&thread, NULL, wait_for_ever, NULL);
	for (;;)
		__asm__ volatile("");
}
