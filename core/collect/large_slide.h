/* Slides an arena's large objects together, toward its top. For the leader, within a slide (slide.h). */
#ifndef CORE_COLLECT_LARGE_SLIDE_H
#define CORE_COLLECT_LARGE_SLIDE_H

#include "core/heap/space.h"

/* Gives each object that can move its destination. The caller has discarded all idle granules. */
void large_plan_slide(struct space *space, struct arena *arena);

/* Moves them there, once every reference has been updated. */
void large_slide(struct space *space, struct arena *arena);

#endif
