// A service, and not a module, since a new name in Python would need the interpreter compiled anew.

#include "status.h"

#include <stdio.h>

#include "lwip/init.h"
#include "lwip/udp.h"

enum { STATUS_PORT = 11, MOST_BYTES = 160 };

static unsigned long writes, writes_that_waited;

void status_count_write(bool has_waited) {
    writes++;
    writes_that_waited += has_waited;
}

static void answer(void *unused, struct udp_pcb *pcb, struct pbuf *question, const ip_addr_t *from,
                   u16_t port) {
    (void)unused;
    char text[MOST_BYTES];
    const int length = snprintf(
        text, sizeof text,
        "{\"lwip\": \"%s\", \"stack\": \"%s\", \"writes\": %lu, \"writes_that_waited\": %lu}",
        LWIP_VERSION_STRING, STACK_ARRANGEMENT, writes, writes_that_waited);
    struct pbuf *reply = pbuf_alloc(PBUF_TRANSPORT, (u16_t)length, PBUF_RAM);
    if (reply != NULL) {
        pbuf_take(reply, text, (u16_t)length);
        udp_sendto(pcb, reply, from, port);
        pbuf_free(reply);
    }
    pbuf_free(question);
}

void status_serve(void) {
    const ip_addr_t loopback = IPADDR4_INIT_BYTES(127, 0, 0, 1);
    struct udp_pcb *pcb = udp_new();
    if (pcb != NULL && udp_bind(pcb, &loopback, STATUS_PORT) == ERR_OK) {
        udp_recv(pcb, answer, NULL);
    }
}
