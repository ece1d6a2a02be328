/* See options.h. */
#include "daemon/options.h"

#include "config/document.h"
#include "config/spelling.h"
#include "config/value.h"
#include "hosts/native/config.h"
#include "os/messages.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: harrowd [OPTION...]\n\n"
    "Watch and steer this user's Harrow processes over HTTP, with metrics and a dashboard, and serve a\n"
    "key-value cache from a heap of its own.\n"
    "It runs in the foreground. SIGHUP reads the config file again; SIGTERM drains and exits.\n\n"
    "  --listen ADDRESS      HOST:PORT or unix:PATH (default 127.0.0.1:7420); port 0 takes a free one\n"
    "  --config FILE         Settings, as for harrow; Server is true unless they say otherwise\n"
    "  --set Name=Value      One setting, over the file and the environment\n"
    "  --cache-size SIZE     Most that the cache holds (default 1GB; at most 40% of the heap's limit)\n"
    "  --memory-budget SIZE  Divide SIZE among the processes that have Control=true\n"
    "  --threads N           Request threads (default: the usable processors, and at least 2)\n"
    "  --max-connections N   Further ones get 429 (default 1024)\n"
    "  --idle-timeout TIME   A silent connection is closed after this long (default 10s)\n"
    "  --token-file FILE     Holds the token that requests must bring; or set HARROWD_TOKEN.\n"
    "                        An address other than loopback needs one\n"
    "  --help, --version\n\n"
    "Example:\n"
    "  harrowd --set HeapHardLimit=2GB &\n"
    "  curl -X PUT -d hello 127.0.0.1:7420/v1/cache/greeting\n"
    "  curl -X PATCH -d '{\"Gen0Size\": \"64MB\"}' 127.0.0.1:7420/v1/config\n\n"
    "Exit status: 0 stopped by a signal, 1 cannot listen, 2 bad usage or bad config.\n";

enum option_id {
    LISTEN = 1,
    CONFIG,
    SET,
    CACHE_SIZE,
    MEMORY_BUDGET,
    THREADS,
    MAX_CONNECTIONS,
    IDLE_TIMEOUT,
    TOKEN_FILE,
    HELP,
    VERSION
};

static const struct option known_options[] = {
    {"listen", required_argument, NULL, LISTEN},
    {"config", required_argument, NULL, CONFIG},
    {"set", required_argument, NULL, SET},
    {"cache-size", required_argument, NULL, CACHE_SIZE},
    {"memory-budget", required_argument, NULL, MEMORY_BUDGET},
    {"threads", required_argument, NULL, THREADS},
    {"max-connections", required_argument, NULL, MAX_CONNECTIONS},
    {"idle-timeout", required_argument, NULL, IDLE_TIMEOUT},
    {"token-file", required_argument, NULL, TOKEN_FILE},
    {"help", no_argument, NULL, HELP},
    {"version", no_argument, NULL, VERSION},
    {0},
};

/* Values are written as in settings. */
static bool parse_value(enum option_id id, const char *text, struct setting_row range, uint64_t *number,
                        harrow_error *error) {
    return (value_parse(&range, text, number) && *number) ||
           fail_with(error, "--%s cannot be \"%.80s\"; it takes %s", known_options[id - LISTEN].name, text,
                     value_describe_valid(&range).text);
}

static bool take_token(struct daemon_options *options, const char *text, const char *origin,
                       harrow_error *error) {
    const char *spaces = " \t\r\n";
    text = spelling_skip_prefix(text, BYTE_ORDER_MARK);
    text += strspn(text, spaces);
    size_t length = 0;
    while (isgraph((unsigned char)text[length]))
        length++;
    if (length < MIN_TOKEN_BYTES || length > MAX_TOKEN_BYTES || text[length + strspn(text + length, spaces)])
        return fail_with(error, "%s: a token is one word of %d to %d ASCII characters", origin,
                         MIN_TOKEN_BYTES, MAX_TOKEN_BYTES);
    (void)snprintf(options->token, sizeof options->token, "%.*s", (int)length, text);
    return true;
}

static bool read_token(struct daemon_options *options, const char *path, harrow_error *error) {
    char text[4 * MAX_TOKEN_BYTES] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with(error, "%s: %s", path, strerror(errno));
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return take_token(options, text, path, error);
}

static bool take_option(struct daemon_options *options, enum option_id id, const char *text,
                        harrow_error *error) {
    const struct setting_row sizes = {.kind = VALUE_SIZE, .min = KIB, .max = TIB};
    const struct setting_row budgets = {.kind = VALUE_SIZE, .min = SERVER_HEAP_MIN_BYTES, .max = 64 * TIB};
    const struct setting_row threads = {.kind = VALUE_COUNT, .min = 1, .max = 1024};
    const struct setting_row connections = {.kind = VALUE_COUNT, .min = 1, .max = 100000};
    const struct setting_row times = {.kind = VALUE_DURATION, .min = SECOND_NS, .max = 3600 * SECOND_NS};
    switch (id) {
    case LISTEN:
        options->listen = text;
        return true;
    case CONFIG:
        options->config_path = text;
        return true;
    case SET:
        options->assignments[options->assignment_count++] = text;
        return strchr(text, '=') || fail_with(error, "--set takes Name=Value, not \"%.80s\"", text);
    case CACHE_SIZE:
        return parse_value(id, text, sizes, &options->cache_bytes, error);
    case MEMORY_BUDGET:
        return parse_value(id, text, budgets, &options->memory_budget_bytes, error);
    case THREADS:
        return parse_value(id, text, threads, &options->threads, error);
    case MAX_CONNECTIONS:
        return parse_value(id, text, connections, &options->max_connections, error);
    case IDLE_TIMEOUT:
        return parse_value(id, text, times, &options->idle_timeout_ns, error);
    case TOKEN_FILE:
        return read_token(options, text, error);
    case HELP:
        fputs(help, stdout);
        exit(0);
    case VERSION:
        printf("harrowd %s\n", harrow_version());
        exit(0);
    }
    return fail_with(error, "see 'harrowd --help'"); /* getopt has said what is wrong */
}

bool daemon_options_parse(struct daemon_options *options, int argc, char **argv, harrow_error *error) {
    *options = (struct daemon_options){.listen = "127.0.0.1:7420",
                                       .assignments = calloc((size_t)argc, sizeof *options->assignments),
                                       .cache_bytes = GIB,
                                       .max_connections = 1024,
                                       .idle_timeout_ns = 10 * SECOND_NS};
    if (!options->assignments)
        return fail_with(error, "out of memory");
    for (int id; (id = getopt_long(argc, argv, "", known_options, NULL)) != -1;)
        if (!take_option(options, (enum option_id)id, optarg, error))
            return false;
    if (optind < argc)
        return fail_with(error, "unexpected argument \"%.80s\"; see 'harrowd --help'", argv[optind]);
    const char *token = getenv("HARROWD_TOKEN");
    return *options->token || !token || !*token || take_token(options, token, "HARROWD_TOKEN", error);
}

void daemon_options_release(struct daemon_options *options) {
    free((void *)options->assignments);
}

static bool assign(harrow_config *config, const char *assignment, harrow_error *error) {
    size_t name_length = strcspn(assignment, "=");
    char *name = strndup(assignment, name_length);
    bool is_set = native_config_set_option(config, name, assignment + name_length + 1, error);
    free(name);
    return is_set;
}

harrow_config *daemon_options_config(const struct daemon_options *options, harrow_error *error) {
    harrow_config *config = harrow_config_new();
    bool is_valid = harrow_config_default(config, "Server", "true", error) &&
                    (!options->config_path || harrow_config_read_file(config, options->config_path, error));
    for (size_t i = 0; is_valid && i < options->assignment_count; i++)
        is_valid = assign(config, options->assignments[i], error);
    if (is_valid)
        return config;
    harrow_config_free(config);
    return NULL;
}
