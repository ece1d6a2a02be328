/* Asks the runtime's data access library, libmscordaccore.so, about this very process.
 *
 * The collector's interface gives no names. This library is what debuggers read a runtime with. It comes with
 * the runtime, so it knows that version's structures, and it needs no help from the runtime's threads and no
 * managed memory. It reads through the kernel, so a wrong address is an error and not a crash.
 *
 * For the holder of the collection lock, with the threads stopped, so that no type in use is unloaded. */
#ifndef HOSTS_DOTNET_DATA_ACCESS_H
#define HOSTS_DOTNET_DATA_ACCESS_H

#include "core/heap/space.h"

/* Where this fails, so does every question. */
bool data_access_open(harrow_error *error);
void data_access_close(void);

/* As the runtime writes it: List`1[[Shop.Order, Shop]]. A longer one is cut. */
enum { DATA_ACCESS_NAME_BYTES = 8 << 10 };
bool data_access_type_name(const struct type *type, char name[DATA_ACCESS_NAME_BYTES]);

/* NULL for System.Object. */
const struct type *data_access_parent(const struct type *type);

/* The fields that a type declares itself, and that may hold references. An instance's `offset` is from the
 * object's start, and a static's from where the type's statics begin. `name` lasts for the call. */
typedef void field_visitor(const char *name, size_t offset, void *context);
void data_access_visit_fields(const struct type *type, bool are_static, field_visitor *visit, void *context);

/* Every type whose statics hold references, but for those that can be unloaded, whose statics are no roots.
 */
typedef void statics_visitor(const struct type *type, struct object **statics, void *context);
void data_access_visit_statics(const struct space *space, statics_visitor *visit, void *context);

#endif
