/* The daemon's log: a line at a time on standard error. No state; any thread. */
#ifndef DAEMON_LOG_H
#define DAEMON_LOG_H

/* Control characters become '?', so that a client's text cannot forge a line. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
