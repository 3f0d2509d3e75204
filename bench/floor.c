// The least that any program could cost. With no argument it does nothing. With one, it asks the kernel
// for every IPv4 address, and throws the answer away.
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

static int dump_addresses(void) {
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg body;
    } request = {{sizeof request, RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP, 1, 0}, {.ifa_family = AF_INET}};
    static struct nlmsghdr answer[32768 / sizeof(struct nlmsghdr)];

    int kernel = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    if (send(kernel, &request, sizeof request, 0) < 0) return 1;
    for (;;) {
        long left = recv(kernel, answer, sizeof answer, 0);
        if (left <= 0) return 1;
        for (struct nlmsghdr *message = answer; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type == NLMSG_DONE) return 0;
            if (message->nlmsg_type == NLMSG_ERROR) return 1;
        }
    }
}

int main(int argc, char **argv) { return argc > 1 ? dump_addresses() : 0; }
