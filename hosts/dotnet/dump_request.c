/* Has the heap described when a tool, such as dotnet-dump, asks for a dump of the running program.
 *
 * The runtime gives no notice of that. But its thread that serves the tools then forks, to run createdump,
 * and never otherwise. A crash forks too, but in a state in which it is not safe to stop the threads.
 *
 * A program is often dumped because it hangs, so the dump must not depend on the description. Another thread
 * makes it, and the forking one waits only so long. */
#include "control/intrusion.h"
#include "hosts/dotnet/dump.h"
#include "os/fork_hooks.h"
#include "os/starter.h"
#include "os/wait.h"

#include <string.h>
#include <sys/prctl.h>

enum stage { IDLE, DESCRIBING, COMPACTING, ABANDONED };
enum { DESCRIBING_PATIENCE_S = 3, COMPACTING_PATIENCE_S = 60 };

/* Whoever takes it out of IDLE owns the helper. Atomic. */
static uint32_t stage;
static thread_id helper;
static bool has_helper;

static void describe_or_compact(void *unused) {
    if (dump_describe_now() || !compare_exchange(&stage, &(uint32_t){DESCRIBING}, COMPACTING))
        return;
    intrusion_collect(&plugin.instance, (struct request){GEN2, REASON_INDUCED, .compaction = COMPACT_SMALL},
                      NULL);
}

static void *help(void *unused) {
    instance_exclusively(&plugin.instance, describe_or_compact, NULL);
    store_ordered(&stage, IDLE);
    futex_wake_all(&stage);
    return NULL;
}

static void wait_out(enum stage current, unsigned patience_s) {
    for (uint64_t start_ns = now_ns();
         load_ordered(&stage) == current && seconds_since(start_ns) < patience_s;)
        futex_wait(&stage, current, 100 * NS_PER_MS);
}

static void start_and_wait(void) {
    if (has_helper)
        thread_join(helper);
    if (!(has_helper = starter_start(plugin.instance.starter, &helper, "harrow-dump", help, NULL)))
        store_ordered(&stage, IDLE);
    wait_out(DESCRIBING, DESCRIBING_PATIENCE_S);
    compare_exchange(&stage, &(uint32_t){DESCRIBING}, ABANDONED);
    wait_out(COMPACTING, COMPACTING_PATIENCE_S);
}

/* A thread of the program can inherit the name, and the tools' own becomes one after dotnet-gcdump. But that
 * one is in preemptive mode here, so it holds up no pause; and a crash of the other is only delayed. */
static void before_fork(void *unused, enum fork_step step) {
    char thread_name[16] = "";
    if (step == FORK_STEP_ASIDE && prctl(PR_GET_NAME, thread_name) == 0 &&
        strcmp(thread_name, ".NET EventPipe") == 0 && compare_exchange(&stage, &(uint32_t){IDLE}, DESCRIBING))
        start_and_wait();
}

void dump_await_requests(void) {
    static struct fork_hook hook = {.run = before_fork};
    fork_hook_add(&hook);
}
