/* Harrow: a generational, compacting garbage collector. This header includes the whole API. */
#ifndef HARROW_HARROW_H
#define HARROW_HARROW_H

#include <harrow/base.h>
#include <harrow/config.h>
#include <harrow/control.h>
#include <harrow/finalize.h>
#include <harrow/format.h>
#include <harrow/handle.h>
#include <harrow/heap.h>
#include <harrow/inspect.h>
#include <harrow/object.h>
#include <harrow/roots.h>
#include <harrow/thread.h>

#endif
