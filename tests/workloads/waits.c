/*
 * Threads that wait for known reasons, and for known wakers. Usage: waits SCENE [ARGUMENT]
 * Each scene prints "ready" once its threads have started.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define WORKERS 4
#define PAGE 4096

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	char before[64];
	pthread_mutex_t lock;
} account = {.lock = PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *heap_lock;
static atomic_bool is_over;
static int ends[2];

static void must(bool is_true)
{
	if (!is_true) {
		perror("waits");
		exit(1);
	}
}

static double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void say_ready(void)
{
	must(puts("ready") >= 0 && fflush(stdout) == 0);
}

struct job {
	const char *name;
	void (*function)(void);
};

static void *run_job(void *argument)
{
	const struct job *job = argument;

	pthread_setname_np(pthread_self(), job->name);
	job->function();
	return NULL;
}

static pthread_t start(const struct job *job)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, run_job, (void *)job) == 0);
	return thread;
}

FRAME static void read_byte(int fd)
{
	char byte;

	must(read(fd, &byte, 1) == 1);
}

FRAME static void write_byte(int fd)
{
	must(write(fd, "x", 1) == 1);
}

static void connect_to_self(int *pair)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	pair[1] = socket(AF_INET, SOCK_STREAM, 0);
	must(server >= 0 && pair[1] >= 0 && bind(server, (void *)&address, size) == 0 &&
	     listen(server, 1) == 0 && getsockname(server, (void *)&address, &size) == 0 &&
	     connect(pair[1], (void *)&address, size) == 0);
	pair[0] = accept(server, NULL, NULL);
}

/* Each of these blocks for ever. */

static void for_mutex(void)
{
	must(pthread_mutex_lock(&ledger_lock) == 0);
}

static void for_member(void)
{
	must(pthread_mutex_lock(&account.lock) == 0);
}

static void for_heap_lock(void)
{
	must(pthread_mutex_lock(heap_lock) == 0);
}

static void for_rwlock(void)
{
	must(pthread_rwlock_rdlock(&table_lock) == 0);
}

static void for_file_lock(void)
{
	int first = open("/proc/self/stat", O_RDONLY), second = open("/proc/self/stat", O_RDONLY);

	must(flock(first, LOCK_EX) == 0 && flock(second, LOCK_EX) == 0);
}

static void for_condition(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	while (!is_over)
		pthread_cond_wait(&condition, &mutex);
}

static void for_pipe(void)
{
	int pair[2];

	must(pipe(pair) == 0);
	read_byte(pair[0]);
}

static void for_network(void)
{
	int pair[2];

	connect_to_self(pair);
	read_byte(pair[0]);
}

static void for_terminal(void)
{
	int master, slave;

	must(openpty(&master, &slave, NULL, NULL, NULL) == 0);
	read_byte(slave);
}

static void for_epoll(void)
{
	must(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) > 0);
}

static void for_poll(void)
{
	must(poll(&(struct pollfd){epoll_create1(0), POLLIN}, 1, -1) > 0);
}

static void for_empty_poll(void)
{
	must(poll(NULL, 0, -1) > 0);
}

static void for_sleep(void)
{
	must(nanosleep(&(struct timespec){1000}, NULL) == 0);
}

static void for_thread(void)
{
	static const struct job joined = {"joined", for_sleep};

	must(pthread_join(start(&joined), NULL) == 0);
}

static void for_child(void)
{
	must(wait(NULL) > 0);
}

static void reasons(double seconds)
{
	static const struct job jobs[] = {
		{"mutex", for_mutex},	{"member", for_member},	  {"heap", for_heap_lock},
		{"rwlock", for_rwlock}, {"flock", for_file_lock}, {"condition", for_condition},
		{"pipe", for_pipe},	{"network", for_network}, {"terminal", for_terminal},
		{"epoll", for_epoll},	{"poll", for_poll},	  {"no-fds", for_empty_poll},
		{"sleep", for_sleep},	{"join", for_thread},	  {"child", for_child},
	};

	/* The child ends when we do. */
	must(pipe(ends) == 0);
	if (fork() == 0) {
		close(ends[1]);
		_exit(read(ends[0], &seconds, 1) != 0);
	}
	heap_lock = calloc(1, sizeof(pthread_mutex_t));
	printf("heap lock %p\n", (void *)heap_lock);
	for_mutex();
	for_member();
	for_heap_lock();
	pthread_rwlock_wrlock(&table_lock);
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		start(&jobs[i]);
	say_ready();
	usleep((useconds_t)(seconds * 1e6));
}

FRAME static void sleep_holding_lock(void)
{
	pthread_mutex_lock(&ledger_lock);
	usleep(50000);
	pthread_mutex_unlock(&ledger_lock);
	NO_TAIL_CALL();
}

FRAME static void add_entry(void)
{
	pthread_mutex_lock(&ledger_lock);
	SPIN(2000);
	pthread_mutex_unlock(&ledger_lock);
	NO_TAIL_CALL();
}

static void work(void)
{
	while (!is_over) {
		add_entry();
		usleep(1000);
	}
}

static void hold(void)
{
	while (!is_over) {
		sleep_holding_lock();
		usleep(10000);
	}
}

/* Each worker is woken by the one before it, and only the first by the holder. */
static void queue(double seconds)
{
	static const struct job worker = {"worker", work}, holder = {"holder", hold},
				idler = {"idler", for_condition};
	pthread_t threads[WORKERS + 1] = {start(&holder)};

	for (size_t i = 1; i <= WORKERS; i++) {
		threads[i] = start(&worker);
		start(&idler);
		start(&idler);
	}
	say_ready();
	usleep((useconds_t)(seconds * 1e6));
	is_over = true;
	for (size_t i = 0; i <= WORKERS; i++)
		pthread_join(threads[i], NULL);
}

FRAME static void lock_with_timeouts(void)
{
	struct timespec end;

	do {
		clock_gettime(CLOCK_REALTIME, &end);
		end.tv_sec += (end.tv_nsec + 30000000) / 1000000000;
		end.tv_nsec = (end.tv_nsec + 30000000) % 1000000000;
	} while (pthread_mutex_timedlock(&ledger_lock, &end) != 0);
}

FRAME static void retry(void)
{
	static const struct job waiter = {"waiter", lock_with_timeouts};

	pthread_mutex_lock(&ledger_lock);

	pthread_t thread = start(&waiter);

	usleep(195000);
	pthread_mutex_unlock(&ledger_lock);
	pthread_join(thread, NULL);
}

static void receive(void)
{
	for (int i = 0; i < 5; i++)
		read_byte(ends[0]);
}

FRAME static void send_slowly(int fd)
{
	for (int i = 0; i < 5; i++) {
		usleep(30000);
		write_byte(fd);
	}
}

static void loopback(void)
{
	static const struct job receiver = {"receiver", receive};

	connect_to_self(ends);

	pthread_t thread = start(&receiver);

	send_slowly(ends[1]);
	pthread_join(thread, NULL);
}

FRAME static void after_join(void)
{
	usleep(100000);
	NO_TAIL_CALL();
}

static void join(void)
{
	static const struct job receiver = {"receiver", receive};
	pthread_t thread = start(&receiver);

	say_ready();
	pthread_join(thread, NULL);
	after_join();
}

static int replies[2];

static void echo(void)
{
	for (;;) {
		read_byte(ends[0]);
		write_byte(replies[1]);
	}
}

/* Two threads on one CPU pass a byte to and fro. It prints how often they did. */
FRAME static void pass_bytes(double seconds)
{
	static const struct job other = {"echo", echo};
	cpu_set_t one;
	long rounds = 0;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	must(sched_setaffinity(0, sizeof(one), &one) == 0 && pipe(ends) == 0 && pipe(replies) == 0);
	start(&other);
	for (double end = wall_seconds() + seconds; wall_seconds() < end; rounds++) {
		write_byte(ends[1]);
		read_byte(replies[0]);
	}
	fprintf(stderr, "rounds %ld\n", rounds);
}

FRAME static void touch_page(const volatile char *page)
{
	(void)*page;
}

FRAME static void read_page(int fd, char *page)
{
	must(pread(fd, page, PAGE, 0) == PAGE);
}

/* Reads a file of ours that is never in the cache, in turn with a call and by a fault. */
static void disk(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	char page[PAGE] = "data";

	must(fd >= 0 && write(fd, page, PAGE) == PAGE && fsync(fd) == 0);
	for (int i = 0; i < 50; i++) {
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		read_page(fd, page);
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

		char *mapped = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

		must(mapped != MAP_FAILED);
		touch_page(mapped);
		munmap(mapped, PAGE);
	}
}

FRAME static void usual_pause(void)
{
	usleep(100);
	NO_TAIL_CALL();
}

FRAME static void rebuild_index(void)
{
	for (double end = cpu_seconds() + 0.05; cpu_seconds() < end;)
		SPIN(100000);
}

FRAME static void wait_for_backup(void)
{
	usleep(150000);
	NO_TAIL_CALL();
}

FRAME static void serve_request(bool is_slow)
{
	usual_pause();
	if (is_slow) {
		rebuild_index();
		wait_for_backup();
	}
	NO_TAIL_CALL();
}

FRAME static void between_requests(void)
{
	usleep(100);
	NO_TAIL_CALL();
}

/* One call in 400 takes 200 ms. */
static void stall(int rounds)
{
	say_ready();
	for (int i = 0; i < 400 * rounds; i++) {
		serve_request(i % 400 == 200);
		between_requests();
	}
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	double argument = seconds_argument(argc - 1, argv + 1);

	if (strcmp(scene, "reasons") == 0) {
		reasons(argument);
	} else if (strcmp(scene, "queue") == 0) {
		queue(argument);
	} else if (strcmp(scene, "retry") == 0) {
		retry();
	} else if (strcmp(scene, "loopback") == 0) {
		loopback();
	} else if (strcmp(scene, "disk") == 0 && argc > 2) {
		disk(argv[2]);
	} else if (strcmp(scene, "join") == 0) {
		join();
	} else if (strcmp(scene, "pass") == 0) {
		pass_bytes(argument);
	} else if (strcmp(scene, "stall") == 0) {
		stall((int)argument);
	} else if (strcmp(scene, "receive") == 0) {
		say_ready();
		receive();
	} else if (strcmp(scene, "send") == 0) {
		pthread_setname_np(pthread_self(), "sender");
		send_slowly(STDOUT_FILENO);
		pause();
	} else {
		return 2;
	}
	return 0;
}
