// A deadline ends a guest whose threads wait in every kind of call.
//@ sandbox-only
//@ options: --dir . --net 127.0.0.1 --timeout 300ms
//@ status: 124
//@ stderr: time
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static char bytes[1 << 20];

static void *wait_for_ever(void *way) {
    int ends[2], server = socket(AF_INET, SOCK_STREAM, 0);
    long result = pipe(ends);
    switch ((long)way) {
    case 0: result = read(ends[0], bytes, 1); break;
    case 1: result = write(ends[1], bytes, sizeof bytes) + write(ends[1], bytes, 1); break;
    case 2: result = poll(0, 0, -1); break;
    case 3: result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 100000); break;
    case 4: result = sleep(1000); break;
    case 5: result = mkfifo("fifo", 0600) + open("fifo", O_RDONLY); break;
    case 6: result = flock(creat("file", 0600), LOCK_EX) + flock(creat("file", 0600), LOCK_EX); break;
    default:
        result = bind(server, (void *)&(struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}}, 16);
        result += listen(server, 1) + accept(server, 0, 0);
    }
    dprintf(1, "call %ld returned %ld\n", (long)way, result);
    return 0;
}

int main(void) {
    pthread_t thread;
    for (long way = 1; way < 8; way++) pthread_create(&thread, 0, wait_for_ever, (void *)way);
    wait_for_ever(0);
}
