/* Now and then every actor builds a long chain, and drops most of it. While they build nearly everything
 * survives, so the young generations are promoted untraced. What is left makes gen2 sparse, and all of it
 * refers to one link, which is therefore popular. Only the hoard's own actor enters. */
#ifndef TOOLS_STRESS_HOARD_H
#define TOOLS_STRESS_HOARD_H

#include "tools/stress/shadow.h"

enum { HOARDED_TWIG_COUNT = 64 };

struct hoard {
    unsigned round;       /* the run's, when it was built */
    harrow_handle *chain; /* NULL if there is none */
    size_t length;        /* before most was dropped */
    unsigned twig_count;
    struct shadow *twigs[HOARDED_TWIG_COUNT]; /* old subtrees, to which only the chain refers */
};

/* Operations. The first asks every actor for a new chain, and the second builds it if that is due. */
void hoard_call_round(struct actor *actor);
void hoard_renew(struct actor *actor);

/* Checks the chain, gives its subtrees back to the graph, and drops it. */
void hoard_finish(struct actor *actor);

#endif
