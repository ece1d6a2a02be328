/* The way from a public heap to the layers below, for the project's own programs. Any thread may enter. */
#ifndef HOSTS_NATIVE_INSTANCE_H
#define HOSTS_NATIVE_INSTANCE_H

#include <harrow/base.h>

struct instance *native_instance_of(harrow_heap *heap);

#endif
