/* How the memory is divided among the nurseries. Any thread may enter. */
#ifndef INSTANCE_CENSUS_H
#define INSTANCE_CENSUS_H

#include "instance/instance.h"

struct census_row {
    size_t live_bytes; /* of objects that no collection has found dead */
    size_t committed_bytes;
    size_t resident_bytes;
};

/* Fills a row for each nursery, and one more for what they share: the large space, the free regions and, as
 * committed but not as resident bytes, the side tables. Returns false if there is no memory. */
bool census_take(struct instance *instance, struct census_row *rows);

#endif
