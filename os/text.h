/* Text that came from outside. No state; any thread. */
#ifndef OS_TEXT_H
#define OS_TEXT_H

/* Replaces each byte that is not part of a UTF-8 character with '?', since JSON readers refuse it. */
void text_repair(char *text);

#endif
