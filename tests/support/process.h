/* What this process holds, as the kernel counts it. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __SANITIZE_ADDRESS__
enum { UNDER_ASAN = true, UNDER_TSAN = false };
#elif defined __SANITIZE_THREAD__
enum { UNDER_ASAN = false, UNDER_TSAN = true };
#else
enum { UNDER_ASAN = false, UNDER_TSAN = false };
#endif

/* A sanitizer's shadow counts as the process's memory and mappings, and is never given back. */
enum { UNDER_SANITIZER = UNDER_ASAN || UNDER_TSAN };

size_t process_resident_bytes(void);
size_t process_address_space_bytes(void);
size_t process_mapping_count(void);
size_t process_thread_count(void);
size_t process_descriptor_count(void);

/* Polls for up to a minute, and returns whether the condition came to hold. */
bool eventually(bool (*condition)(const void *argument), const void *argument);

#endif
