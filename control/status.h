/* What a process says of itself and its heap. Any thread may enter, and none waits for a collection. */
#ifndef CONTROL_STATUS_H
#define CONTROL_STATUS_H

#include "instance/stats.h"

#include <json-c/json.h>

/* Each returns a new object, whose members docs/control.md lists. */
json_object *status_of_process(struct instance *instance);
json_object *status_of_collection(struct instance *instance, const struct collection_record *record);

#endif
