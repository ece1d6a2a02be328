/* The command line of a subcommand. Every option is declared once, in cli/options.c, and means the same
 * wherever it is accepted. Parsing uses getopt's state, so only the main thread may call it. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "tools/run/environment.h"
#include "tools/tune/tuner.h"

#include <harrow/config.h>
#include <stdio.h>

enum option_flag {
    OPTION_CONFIG = 1 << 0,
    OPTION_SET = 1 << 1,
    OPTION_JSON = 1 << 2,
    OPTION_THREADS = 1 << 3,
    OPTION_SIZE = 1 << 4,
    OPTION_RUNS = 1 << 5,
    OPTION_EQUAL_BUDGETS = 1 << 6,
    OPTION_HELP = 1 << 7,
    OPTION_SEED = 1 << 8,
    OPTION_SECONDS = 1 << 9,
    OPTION_SCALE = 1 << 10,
    OPTION_REPEAT = 1 << 11,
    OPTION_CSV = 1 << 12,
    OPTION_OUTPUT = 1 << 13,
    OPTION_TIMEOUT = 1 << 14,
    OPTION_SHARD = 1 << 15,
    OPTION_GOAL = 1 << 16,
    OPTION_MAX_PAUSE = 1 << 17,
    OPTION_MAX_MEMORY = 1 << 18,
    OPTION_DOTNET = 1 << 19,
    OPTION_PID = 1 << 20,
    OPTION_PEER = 1 << 21,
    OPTION_STOCK = 1 << 22,
    OPTION_OPERATIONS = 1 << 23,
    OPTION_MACHINE = 1 << 24, /* all that describe the simulated machine */
    OPTION_HTTP = 1 << 25,
    OPTION_LOAD = 1 << 26, /* all that describe the load on a service */
    /* These are not options, but change how the command line is read. */
    OPTION_AXES = 1 << 27,    /* an operand may be Name=a,b,c */
    OPTION_LISTS = 1 << 28,   /* --threads and --scale take several values */
    OPTION_PASS_ON = 1 << 29, /* the first word that is not one of our options begins `command` */
    OPTION_COMMAND = 1 << 30, /* "--" begins `command` */
};

enum { MAX_LIST_LENGTH = 16 };

/* In ascending order. */
struct count_list {
    unsigned values[MAX_LIST_LENGTH];
    size_t length;
};

struct options {
    unsigned accepted;              /* a set of option_flag */
    unsigned given;                 /* another */
    const char *config_path;        /* NULL without --config */
    struct assignment *assignments; /* each --set, in order */
    size_t assignment_count;
    struct assignment *machine; /* each OPTION_MACHINE: its name and its text, which cli/sim reads */
    size_t machine_count;
    bool json;
    bool csv;
    bool help;
    bool equal_budgets;
    struct count_list threads; /* empty without --threads */
    struct count_list scales;
    unsigned runs;                            /* 0 without --runs */
    unsigned seconds;                         /* 0 without --seconds */
    struct assignment peers[MAX_LIST_LENGTH]; /* each --peer: a name and a command */
    size_t peer_count;
    char *pid;           /* NULL without --pid */
    unsigned operations; /* 0 without --operations */
    unsigned repeat;
    unsigned timeout_s;
    struct http_load load;       /* its URL is NULL without --http */
    unsigned shard, shard_count; /* the first is from 1 */
    const char *output_path;     /* NULL without -o */
    enum goal goal;
    uint64_t max_pause_ns, max_memory_bytes; /* 0: no ceiling */
    bool has_seed;
    uint64_t seed;
    enum workload_size size;
    char **operands; /* the arguments that are not options */
    size_t operand_count;
    char **command; /* words for another program, up to a NULL */
};

/* argv[0] is the subcommand's name and `accepted` a set of option_flag. The options point into argv.
 * Release them after a failure too. */
bool options_parse(struct options *options, unsigned accepted, int argc, char **argv, harrow_error *error);
void options_release(struct options *options);

/* For the value of an option. The first takes a number from 1 to `max`. */
bool options_parse_count(const char *option, const char *text, unsigned max, unsigned *count,
                         harrow_error *error);
bool options_parse_duration(const char *option, const char *text, uint64_t *duration_ns, harrow_error *error);

void options_print_help(FILE *out, unsigned accepted);

/* --threads, or else the usable processors. */
unsigned options_threads(const struct options *options);

/* A new config that holds --config and each --set, or NULL if one of them is bad. */
harrow_config *options_new_config(const struct options *options, harrow_error *error);

/* This process's, with --config and each --set added for a program that it starts. */
struct environment options_environment(const struct options *options);

/* Name=Value, as against a workload's NAME:name=value. */
bool operand_is_setting(const char *operand);

#endif
