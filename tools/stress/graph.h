/* Each actor's graph, and the operations on it. Only that actor enters.
 *
 * It is a forest in levels: the roots hold the top level, and an object holds only the level below its own.
 * So one slot alone keeps each subtree alive, and subtrees of a level can change places freely. */
#ifndef TOOLS_STRESS_GRAPH_H
#define TOOLS_STRESS_GRAPH_H

#include "tools/stress/shadow.h"

enum level { LEVEL_LEAF, LEVEL_TWIG, LEVEL_BRANCH, LEVEL_TRUNK };

/* Removes a random twig from the graph. Gives NULL if it finds none. Neither this nor the next is a
 * safepoint. */
struct value graph_take_twig(struct actor *actor);
/* Checks a twig, and puts it in place of a random one. */
void graph_return_twig(struct actor *actor, struct value twig);

/* Checks the whole graph, and forgets it. */
void graph_finish(struct actor *actor);

/* Operations. */
void graph_renew(struct actor *actor);
void graph_move(struct actor *actor);
void graph_rotate(struct actor *actor);
void graph_tag(struct actor *actor);
void graph_trade(struct actor *actor);
void graph_audit(struct actor *actor);

#endif
