// poll, select and epoll, over pipes, counters, timers and socket pairs.
#define _GNU_SOURCE
#include "show.h"
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

static int ends[2], pair[2];

static void *write_later(void *unused) {
    usleep(2000);
    return (void *)write(ends[1], "x", 1);
}

static void on_signal(int number) {}

static int watch(int set, int operation, int file, uint32_t events, uint64_t data) {
    return epoll_ctl(set, operation, file, &(struct epoll_event){events, {.u64 = data}});
}

int main(void) {
    pthread_t writer;
    uint64_t count;
    SHOW(pipe(ends) + socketpair(AF_UNIX, SOCK_STREAM, 0, pair));

    struct pollfd list[] = {
        {ends[0], POLLIN}, {-1, POLLIN}, {open("/dev/null", O_RDWR), POLLOUT}, {99, POLLIN}};
    SHOW(poll(list, 2, 1));
    SHOW(poll(list, 4, -1));
    SHOW(list[2].revents == POLLOUT && list[3].revents == POLLNVAL);
    pthread_create(&writer, 0, write_later, 0);
    SHOW(poll(list, 2, -1) * 100 + list[0].revents);
    pthread_join(writer, 0);

    fd_set reading, writing;
    FD_ZERO(&reading);
    FD_SET(ends[0], &reading);
    FD_SET(pair[0], &reading);
    writing = reading;
    SHOW(select(FD_SETSIZE, &reading, &writing, 0, 0));
    SHOW(FD_ISSET(ends[0], &reading) && !FD_ISSET(pair[0], &reading) && FD_ISSET(pair[0], &writing));
    struct timeval time = {0, 1000};
    SHOW(select(0, 0, 0, 0, &time) + time.tv_usec);
    FD_SET(30, &reading);
    SHOW(select(31, &reading, 0, 0, 0));

    struct epoll_event events[4];
    int set = epoll_create1(EPOLL_CLOEXEC), counter = eventfd(0, EFD_NONBLOCK), twin = dup(counter);
    SHOW(watch(set, EPOLL_CTL_ADD, counter, EPOLLIN, 1ull << 40));
    SHOW(watch(set, EPOLL_CTL_ADD, counter, EPOLLIN, 0));
    SHOW(watch(set, EPOLL_CTL_ADD, twin, EPOLLOUT | EPOLLONESHOT, 7));
    SHOW(watch(set, EPOLL_CTL_ADD, list[2].fd, EPOLLIN, 0));
    SHOW(watch(set, EPOLL_CTL_MOD, pair[0], EPOLLIN, 0));
    SHOW(epoll_wait(set, events, 4, 0));
    SHOW(events[0].data.u64);
    SHOW(epoll_wait(set, events, 4, 2));
    SHOW(eventfd_write(twin, 5) + epoll_wait(set, events, 4, -1));
    SHOW(events[0].data.u64 >> 40);
    SHOW(eventfd_read(counter, &count) + count);
    SHOW(read(counter, &count, 8));

    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    SHOW(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 2000000}}, 0));
    SHOW(watch(set, EPOLL_CTL_ADD, timer, EPOLLIN, 9) + epoll_wait(set, events, 4, 60000));
    SHOW(close(timer) + epoll_wait(set, events, 4, 0));

    SHOW(send(pair[0], "abc", 3, 0) + shutdown(pair[0], SHUT_WR));
    SHOW(recv(pair[1], &count, 8, MSG_PEEK));
    SHOW(read(pair[1], &count, 8));
    SHOW(read(pair[1], &count, 8));
    SHOW(send(pair[0], "abc", 3, MSG_NOSIGNAL));

    // The signal is let in only while the call waits.
    sigset_t none, blocked;
    sigemptyset(&none);
    sigfillset(&blocked);
    signal(SIGUSR1, on_signal);
    sigprocmask(SIG_SETMASK, &blocked, 0);
    raise(SIGUSR1);
    SHOW(ppoll(0, 0, 0, &none));
    raise(SIGUSR1);
    SHOW(epoll_pwait(set, events, 4, -1, &none));
    raise(SIGUSR1);
    SHOW(pselect(0, 0, 0, 0, 0, &none));
}
