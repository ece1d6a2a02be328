/* The plain values that describe a run to be made. */
#ifndef BENCH_REQUEST_H
#define BENCH_REQUEST_H

enum workload_size { SIZE_STD, SIZE_SMALL, SIZE_COUNT };

/* A setting as the user wrote it: Name=Value. */
struct assignment {
    const char *name;
    const char *value;
};

#endif
