/* Pockets: a twig leaves the graph for a while, and only a handle, a chain of dependent handles or an
 * interior pointer keeps it alive. Only the actor that owns the pocket enters. */
#ifndef TOOLS_STRESS_POCKETS_H
#define TOOLS_STRESS_POCKETS_H

#include "tools/stress/shadow.h"

enum { POCKET_COUNT = 16, MAX_CHAIN_LINKS = 8 };

enum pocket_kind { POCKET_STRONG, POCKET_CHAIN, POCKET_PINNED, POCKET_INTERIOR, POCKET_KIND_COUNT };

struct pocket {
    enum pocket_kind kind;
    struct value twig;      /* NULL while the pocket is empty; with the address that it had on entry */
    harrow_handle *witness; /* weak: says where the collector believes the twig to be */
    harrow_handle *anchor;  /* holds the twig, or the first key of the chain */
    harrow_handle *links[MAX_CHAIN_LINKS];
    unsigned link_count;
    const char *interior; /* the actor's root callback reports it conservatively */
};

/* Checks and empties every pocket. */
void pockets_finish(struct actor *actor);

/* Operations. */
void pockets_use(struct actor *actor);
void pockets_hold_on_stack(struct actor *actor);

#endif
