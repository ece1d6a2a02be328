/* The observer that tells the simulated machine of pauses, and adds each record to its digest. No state. */
#ifndef CORE_OBSERVE_DIGEST_H
#define CORE_OBSERVE_DIGEST_H

#include "core/observe/observer.h"

void digest_observe(void *unused, const struct event *event);

#endif
