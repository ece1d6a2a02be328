/* Lets a client that is still sending read its refusal. Closing a socket with unread data resets the
 * connection, and the client would see only that. Any thread may enter. */
#ifndef DAEMON_LINGER_H
#define DAEMON_LINGER_H

/* Discards what arrives on the socket for up to two seconds, on a thread of its own, unless too many sockets
 * linger already. The caller still closes its own descriptor. */
void linger_on(int socket);

#endif
