/* harrowd: starts the parts, answers signals, and stops the parts in the opposite order. */
#include "daemon/http.h"
#include "daemon/log.h"
#include "hosts/native/instance.h"
#include "instance/stats.h"
#include "os/messages.h"

#include <signal.h>
#include <string.h>

enum exit_status { STOPPED, CANNOT_LISTEN, BAD_USAGE };

#ifdef HARROW_USES_JEMALLOC
/* Otherwise jemalloc gives memory back only while it is being called. */
__attribute__((visibility("default"))) const char *malloc_conf =
    "background_thread:true,max_background_threads:1";
#endif

/* They stay blocked in every thread, and the main one waits for them. */
static sigset_t block_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signals;
}

static void reload(struct live_settings *live) {
    harrow_error error;
    if (live_settings_reload(live, &error))
        log_line("settings reloaded");
    else
        log_line("the old settings stay in force: %s", error.message);
}

static void wait_for_stop(struct http_server *server, const sigset_t *signals) {
    struct live_settings *live = &server->services->live;
    for (int number; (number = sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1})) != SIGTERM &&
                     number != SIGINT;) {
        if (number == SIGHUP)
            reload(live);
        live_settings_follow_limit(live);
        deadlines_enforce(&server->deadlines);
    }
}

static enum exit_status serve(struct services *services, const struct listener *listener,
                              const sigset_t *signals, harrow_error *error) {
    const struct daemon_options *options = services->live.options;
    harrow_heap *heap = services->live.heap;
    unsigned processors = instance_usable_processors(native_instance_of(heap)),
             threads = options->threads ? options->threads : larger(processors, 2);
    const char *directory = settings_text(&services->live.requests, SETTING_CONTROL_DIRECTORY);
    if (!folder_name(&services->folder, directory, error) ||
        !budget_start(&services->budget, &services->folder, options->memory_budget_bytes, error))
        return BAD_USAGE;
    metrics_start(&services->metrics, heap, services->live.cache, &services->budget);
    runs_init(&services->runs, heap, processors);
    struct http_server server;
    if (!http_start(&server, options, listener, threads, services, error)) {
        budget_stop(&services->budget);
        return CANNOT_LISTEN;
    }
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(heap, &stats);
    log_line("listening on %s (%s, heaps: %u, request threads: %u)", listener->name,
             backend_name(stats.server), stats.heaps, threads);
    wait_for_stop(&server, signals);
    http_drain(&server);
    runs_stop(&services->runs);
    budget_stop(&services->budget);
    return STOPPED;
}

static enum exit_status run(const struct daemon_options *options, const sigset_t *signals,
                            harrow_error *error) {
    struct listener listener;
    if (!listener_parse(&listener, options->listen, error))
        return BAD_USAGE;
    if (!listener_is_local(&listener) && !*options->token) {
        fail_with(error, "%s is not a loopback address, so it needs a token: see --token-file",
                  options->listen);
        return BAD_USAGE;
    }
    if (!listener_open(&listener, error))
        return CANNOT_LISTEN;
    struct services services;
    enum exit_status status = live_settings_start(&services.live, options, error)
                                  ? serve(&services, &listener, signals, error)
                                  : BAD_USAGE;
    live_settings_stop(&services.live);
    listener_close(&listener);
    return status;
}

int main(int argc, char **argv) {
    sigset_t signals = block_signals();
    struct daemon_options options;
    harrow_error error;
    enum exit_status status =
        daemon_options_parse(&options, argc, argv, &error) ? run(&options, &signals, &error) : BAD_USAGE;
    log_line("%s", status == STOPPED ? "stopped" : error.message);
    daemon_options_release(&options);
    return (int)status;
}
