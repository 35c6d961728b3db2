// TCP and UDP on loopback, by number and by name.
//@ options: --net 127.0.0.1
#define _GNU_SOURCE
#include "show.h"
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

static struct sockaddr_in address;

static int bound(int kind) {
    int server = socket(AF_INET, kind | SOCK_CLOEXEC, 0);
    address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    SHOW(bind(server, (void *)&address, sizeof address));
    SHOW(getsockname(server, (void *)&address, &(socklen_t){sizeof address}));
    return server;
}

int main(void) {
    char text[8] = "";
    int value = 1;
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;

    int server = bound(SOCK_STREAM), client = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(connect(client, (void *)&address, sizeof address));
    SHOW(listen(server, 1));
    SHOW(connect(client, (void *)&address, sizeof address));
    int accepted = accept4(server, (void *)&peer, &size, SOCK_NONBLOCK);
    SHOW(size);
    SHOW(read(accepted, text, 1));
    SHOW(setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, &value, sizeof value));
    SHOW(getsockopt(client, SOL_SOCKET, SO_TYPE, &value, &(socklen_t){sizeof value}) + value);
    SHOW(write(accepted, "stream", 6));
    SHOW(recv(client, text, 6, MSG_WAITALL));
    puts(text);

    server = bound(SOCK_DGRAM), client = socket(AF_INET, SOCK_DGRAM, 0);
    SHOW(sendto(client, "question", 8, 0, (void *)&address, sizeof address));
    struct msghdr message = {&peer, sizeof peer, &(struct iovec){text, 5}, 1};
    SHOW(recvmsg(server, &message, 0));
    SHOW(message.msg_flags == MSG_TRUNC && message.msg_namelen == sizeof address);
    SHOW(sendmsg(server, &message, 0));
    memset(text, 0, sizeof text);
    SHOW(read(client, text, 7));
    puts(text);

    struct addrinfo *found;
    SHOW(getaddrinfo("localhost", "80", &(struct addrinfo){AI_ADDRCONFIG, AF_INET, SOCK_STREAM}, &found));
    puts(inet_ntoa(((struct sockaddr_in *)found->ai_addr)->sin_addr));
}
