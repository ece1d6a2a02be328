/* Stops a program on behalf of somebody outside it, who must not be able to freeze it or break a no-GC
 * region. For the holder of the collection lock. */
#ifndef CONTROL_INTRUSION_H
#define CONTROL_INTRUSION_H

#include "instance/instance.h"

/* Gives up on a thread that sleeps outside a blocking region for some seconds. */
bool intrusion_collect(struct instance *instance, struct request request, harrow_error *error);

#endif
