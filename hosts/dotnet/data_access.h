/* Sets the runtime's data access library, libmscordaccore.so, to read this very process.
 *
 * The collector's interface gives no names. This library is what debuggers read a runtime with. It comes with
 * the runtime, so it knows that version's structures, and it needs no help from the runtime's threads and no
 * managed memory. It reads through the kernel, so a wrong address is an error and not a crash.
 *
 * For the holder of the collection lock, with the threads stopped, so that no type in use is unloaded. */
#ifndef HOSTS_DOTNET_DATA_ACCESS_H
#define HOSTS_DOTNET_DATA_ACCESS_H

#include "os/arithmetic.h"

#include <harrow/base.h>

/* Before the rest, on any thread, and never in a pause or under the collection lock: loading waits for the
 * constructors of other libraries, and one of those may be waiting to run managed code. */
void data_access_load(void);

/* Where this fails, so does every call. */
bool data_access_open(harrow_error *error);
void data_access_close(void);

/* The library speaks COM: an object's first word points at its methods, which are known by their places. The
 * object may be NULL, and the call then fails. */
enum { DATA_ACCESS_MOST_ARGUMENTS = 6 };
bool data_access_call(void *object, unsigned place, const uintptr_t words[DATA_ACCESS_MOST_ARGUMENTS]);
#define CALL(object, place, ...)                                                                             \
    data_access_call(object, place, (const uintptr_t[DATA_ACCESS_MOST_ARGUMENTS]){__VA_ARGS__})

struct data_access {
    void *sos;    /* ISOSDacInterface */
    void *sos_14; /* ISOSDacInterface14; NULL before .NET 9 */
};

/* The library may start again here, so none of its earlier objects or strings may still be in use. */
struct data_access data_access_begin_question(void);

/* The module's IMetaDataImport, or NULL. */
void *data_access_metadata(uintptr_t module);

/* Returns how many bytes could be read. */
size_t data_access_read(uintptr_t address, void *buffer, size_t bytes);

#endif
