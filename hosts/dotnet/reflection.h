/* What the runtime knows of its types: names, fields and statics. What cannot be read is left out. For
 * whoever has data_access.h open. */
#ifndef HOSTS_DOTNET_REFLECTION_H
#define HOSTS_DOTNET_REFLECTION_H

#include "core/heap/space.h"

/* As the runtime writes it: List`1[[Shop.Order, Shop]]. A longer one is cut. */
enum { REFLECTION_NAME_BYTES = 8 << 10 };
bool reflection_type_name(const struct type *type, char name[REFLECTION_NAME_BYTES]);

/* NULL for System.Object. */
const struct type *reflection_parent(const struct type *type);

enum field_group { INSTANCE_FIELDS, STATIC_FIELDS, THREAD_STATIC_FIELDS };

/* The fields that a type declares itself, and that may hold references. `offset` is from the object's start,
 * or from where that group of statics begins. The visitor may ask nothing here, nor keep `name`. */
typedef void field_visitor(const char *name, size_t offset, void *context);
void reflection_visit_fields(const struct type *type, enum field_group group, field_visitor *visit,
                             void *context);

/* Where the references of each type's statics begin, and those of its thread statics on each thread. .NET 8
 * tells only of the plain statics of types that are not generic. */
typedef void statics_visitor(const struct type *type, enum field_group group, struct object **slots,
                             void *context);
void reflection_visit_statics(const struct space *space, statics_visitor *visit, void *context);

#endif
