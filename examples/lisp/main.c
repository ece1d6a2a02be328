/* The harrow-lisp command: runs files, or answers the expressions on standard input. */
#include "eval.h"
#include "language.h"
#include "printer.h"
#include "reader.h"

#include <err.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_BAD_USAGE };

static const char usage[] = "Usage: harrow-lisp [FILE...]\n"
                            "Runs the files, up to the first error. With none, prints the value of each\n"
                            "expression on standard input. HARROW_<Name> variables configure the heap.\n";

static char prelude[] =
    "(define else #t)\n"
    "(define (not x) (eq? x #f))\n"
    "(define (> a b) (< b a))\n"
    "(define (fold f sum items) (if (null? items) sum (fold f (f (car items) sum) (cdr items))))\n"
    "(define (length items) (fold (lambda (item n) (+ n 1)) 0 items))\n"
    "(define (reverse items) (fold cons '() items))\n"
    "(define (append front back) (fold cons back (reverse front)))\n"
    "(define (map f items) (reverse (fold (lambda (item done) (cons (f item) done)) '() items)))\n";

struct source {
    struct reader reader;
    bool is_dialogue; /* values are printed, and an error does not end it */
    bool is_reading;
    bool has_ended;
};

static void run_next_expression(struct lisp *lisp, void *data) {
    struct source *source = data;
    source->is_reading = true;
    value expression = read_expression(&source->reader);
    source->is_reading = false;
    source->has_ended = expression == END_OF_INPUT;
    if (source->has_ended)
        return;
    value result = eval(lisp, expression, NULL);
    if (source->is_dialogue && result != NOTHING) {
        print(lisp, result, FOR_THE_READER);
        putchar('\n');
    }
}

static bool run_stream(struct lisp *lisp, FILE *input, const char *name) {
    struct source source = {.reader = {.lisp = lisp, .input = input, .line = 1},
                            .is_dialogue = input == stdin};
    bool wants_prompt = source.is_dialogue && isatty(STDIN_FILENO), succeeded = true;
    while (!source.has_ended && (succeeded || source.is_dialogue)) {
        if (wants_prompt)
            fputs("> ", stderr);
        bool ran = attempt(lisp, run_next_expression, &source);
        fflush(stdout);
        if (ran)
            continue;
        succeeded = false;
        fprintf(stderr, "%s:%ld: %s\n", name, source.reader.expression_line, lisp->error);
        if (source.is_reading)
            skip_rest_of_line(&source.reader);
    }
    if (ferror(input))
        warnx("%s: cannot be read", name);
    return succeeded && !ferror(input);
}

/* Takes the result of opening a stream, and closes it. */
static bool run_opened(struct lisp *lisp, FILE *input, const char *name) {
    if (!input) {
        warn("%s", name);
        return false;
    }
    bool succeeded = run_stream(lisp, input, name);
    fclose(input);
    return succeeded;
}

static void define_core(struct lisp *lisp, void *unused) {
    (void)unused;
    define_special_forms(lisp);
    define_builtins(lisp);
}

static bool run(struct lisp *lisp, char **paths) {
    if (!attempt(lisp, define_core, NULL)) {
        warnx("%s", lisp->error);
        return false;
    }
    bool succeeded = run_opened(lisp, fmemopen(prelude, strlen(prelude), "r"), "prelude");
    if (!*paths)
        return succeeded && run_stream(lisp, stdin, "stdin");
    for (; succeeded && *paths; paths++)
        succeeded = run_opened(lisp, fopen(*paths, "r"), *paths);
    return succeeded;
}

int main(int argc, char **argv) {
    if (argc > 1 && argv[1][0] == '-') {
        bool wants_help = strcmp(argv[1], "--help") == 0;
        fputs(usage, wants_help ? stdout : stderr);
        return wants_help ? EXIT_DONE : EXIT_BAD_USAGE;
    }
    harrow_error error;
    struct lisp *lisp = lisp_create(&error);
    if (!lisp)
        errx(EXIT_BAD_USAGE, "%s", error.message);
    bool succeeded = run(lisp, argv + 1);
    lisp_destroy(lisp);
    return succeeded ? EXIT_DONE : EXIT_FAILED;
}
