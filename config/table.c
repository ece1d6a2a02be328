/* The rows, and the ways to find one by name. Constant data; any thread. */
#include "config/table.h"

#include "config/spelling.h"

#include <assert.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

/* Half of a process's address space; times any number of heaps, it still fits 64 bits. */
#define MAX_SIZE_BYTES (64 * TIB)

#define BUDGET(name_, default_rule_, meaning_)                                                               \
    {                                                                                                        \
        .name = (name_), .kind = VALUE_SIZE, .min = 4 * KIB, .max = MAX_SIZE_BYTES, .zero_word = "auto",     \
        .default_rule = (default_rule_), .meaning = (meaning_)                                               \
    }

#define LIMIT_PART(name_, kind_, max_, meaning_)                                                             \
    { .name = (name_), .kind = (kind_), .min = 1, .max = (max_), .zero_word = "none", .meaning = (meaning_) }

static const char *const huge_page_choices[] = {"auto", "false", "true"};
static const char *const latency_modes[] = {"Batch", "Interactive", "LowLatency", "SustainedLowLatency"};

static const struct setting_row rows[] = {
    [SETTING_SERVER] = {.name = "Server",
                        .kind = VALUE_BOOL,
                        .meaning = "Use the server backend: a heap for each processor"},
    [SETTING_CONCURRENT] = {.name = "Concurrent",
                            .kind = VALUE_BOOL,
                            .default_number = true,
                            .meaning = "Collect gen2 in the background, in either backend"},
    [SETTING_GEN0_SIZE] = BUDGET("Gen0Size", "adapts", "Fixed gen0 budget of each heap"),
    [SETTING_GEN1_SIZE] = BUDGET("Gen1Size", "adapts", "Fixed gen1 budget of each heap"),
    [SETTING_GEN2_SIZE] = BUDGET("Gen2Size", "adapts", "Fixed gen2 budget of each heap"),
    [SETTING_GEN0_MIN_BUDGET] =
        BUDGET("Gen0MinBudget", "adapts", "Smallest gen0 budget that adapting may choose"),
    [SETTING_GEN1_MIN_BUDGET] =
        BUDGET("Gen1MinBudget", "adapts", "Smallest gen1 budget that adapting may choose"),
    [SETTING_GEN2_MIN_BUDGET] =
        BUDGET("Gen2MinBudget", "adapts", "Smallest gen2 budget that adapting may choose"),
    [SETTING_GEN0_MAX_BUDGET] =
        BUDGET("Gen0MaxBudget", "from the machine", "Largest gen0 budget that adapting may choose"),
    [SETTING_GEN1_MAX_BUDGET] =
        BUDGET("Gen1MaxBudget", "from the machine", "Largest gen1 budget that adapting may choose"),
    [SETTING_GEN2_MAX_BUDGET] =
        BUDGET("Gen2MaxBudget", "from the machine", "Largest gen2 budget that adapting may choose"),
    [SETTING_PAUSE_GOAL] = {.name = "PauseGoal",
                            .kind = VALUE_DURATION,
                            .max = 3600 * SECOND_NS,
                            .zero_word = "none",
                            .default_rule = "workstation 10ms, server 50ms; none without Concurrent",
                            .meaning = "Longest that a thread should be held up"},
    [SETTING_LATENCY_MODE] = {.name = "LatencyMode",
                              .kind = VALUE_CHOICE,
                              .max = 3,
                              .choices = latency_modes,
                              .default_number = 1,
                              .meaning = "How far to favour short pauses over throughput"},
    [SETTING_LOH_THRESHOLD] = {.name = "LOHThreshold",
                               .kind = VALUE_SIZE,
                               .min = 8 * KIB,
                               .max = MAX_SIZE_BYTES,
                               .zero_word = "auto",
                               .default_number = 85000,
                               .meaning = "Smallest object that goes to the large-object space"},
    [SETTING_HEAP_COUNT] = {.name = "HeapCount",
                            .kind = VALUE_COUNT,
                            .min = 1,
                            .max = 1024,
                            .zero_word = "auto",
                            .default_rule = "one per usable processor",
                            .meaning = "Number of server heaps, at most the usable processors"},
    [SETTING_DYNAMIC_ADAPTATION_MODE] = {.name = "DynamicAdaptationMode",
                                         .kind = VALUE_COUNT,
                                         .max = 1,
                                         .default_number = 1,
                                         .was_unchecked = true,
                                         .default_rule = "1, or 0 if HeapCount is set",
                                         .meaning =
                                             "1: the server heaps in use follow the load. 0: all are used"},
    [SETTING_MAX_HEAP_COUNT] = {.name = "MaxHeapCount",
                                .kind = VALUE_COUNT,
                                .min = 1,
                                .max = 1024,
                                .zero_word = "auto",
                                .was_unchecked = true,
                                .default_rule = "all heaps",
                                .meaning = "Most server heaps in use while they follow the load"},
    [SETTING_NO_AFFINITIZE] = {.name = "NoAffinitize",
                               .kind = VALUE_BOOL,
                               .meaning = "Leave server collector threads unbound"},
    [SETTING_HEAP_AFFINITIZE_MASK] = {.name = "HeapAffinitizeMask",
                                      .kind = VALUE_MASK,
                                      .min = 1,
                                      .max = UINT64_MAX,
                                      .zero_word = "all",
                                      .meaning = "Processors for server heaps, one bit each"},
    [SETTING_HEAP_AFFINITIZE_RANGES] = {.name = "HeapAffinitizeRanges",
                                        .kind = VALUE_RANGES,
                                        .zero_word = "all",
                                        .meaning = "Processors for server heaps, by number"},
    [SETTING_NUMA_AWARE] = {.name = "NumaAware",
                            .kind = VALUE_BOOL,
                            .default_number = true,
                            .meaning = "Place each server heap on its processor's memory node"},
    [SETTING_HEAP_HARD_LIMIT] = {.name = "HeapHardLimit",
                                 .kind = VALUE_SIZE,
                                 .min = HEAP_MIN_BYTES,
                                 .max = MAX_SIZE_BYTES,
                                 .zero_word = "none",
                                 .default_rule = "75% of a cgroup's limit, else none",
                                 .meaning = "Ceiling on committed memory"},
    [SETTING_HEAP_HARD_LIMIT_PERCENT] = {.name = "HeapHardLimitPercent",
                                         .kind = VALUE_PERCENT,
                                         .min = 1,
                                         .max = 100,
                                         .zero_word = "none",
                                         .meaning =
                                             "The ceiling as a share of memory, unless HeapHardLimit is set"},
    [SETTING_HEAP_HARD_LIMIT_SOH] = LIMIT_PART("HeapHardLimitSOH", VALUE_SIZE, MAX_SIZE_BYTES,
                                               ".NET's ceiling for small objects; the three are added up"),
    [SETTING_HEAP_HARD_LIMIT_LOH] = LIMIT_PART("HeapHardLimitLOH", VALUE_SIZE, MAX_SIZE_BYTES,
                                               ".NET's ceiling for large objects; the three are added up"),
    [SETTING_HEAP_HARD_LIMIT_POH] = LIMIT_PART("HeapHardLimitPOH", VALUE_SIZE, MAX_SIZE_BYTES,
                                               ".NET's ceiling for pinned objects; the three are added up"),
    [SETTING_HEAP_HARD_LIMIT_SOH_PERCENT] =
        LIMIT_PART("HeapHardLimitSOHPercent", VALUE_PERCENT, 100, "The same as a share of memory"),
    [SETTING_HEAP_HARD_LIMIT_LOH_PERCENT] =
        LIMIT_PART("HeapHardLimitLOHPercent", VALUE_PERCENT, 100, "The same as a share of memory"),
    [SETTING_HEAP_HARD_LIMIT_POH_PERCENT] =
        LIMIT_PART("HeapHardLimitPOHPercent", VALUE_PERCENT, 100, "The same as a share of memory"),
    [SETTING_HEAP_SOFT_LIMIT] = {.name = "HeapSoftLimit",
                                 .kind = VALUE_SIZE,
                                 .min = MIB,
                                 .max = MAX_SIZE_BYTES,
                                 .zero_word = "none",
                                 .meaning = "Committed memory to aim under; never a cause of out-of-memory"},
    [SETTING_OVERHEAD_LIMIT] = {.name = "OverheadLimit",
                                .kind = VALUE_PERCENT,
                                .min = 1,
                                .max = 99,
                                .zero_word = "none",
                                .meaning =
                                    "Share of time in fruitless collections at which allocation fails"},
    [SETTING_HIGH_MEMORY_PERCENT] = {.name = "HighMemoryPercent",
                                     .alias = "HighMemPercent",
                                     .kind = VALUE_PERCENT,
                                     .min = 1,
                                     .max = 100,
                                     .zero_word = "auto",
                                     .default_number = 90,
                                     .meaning = "Memory load at which gen2 is collected early"},
    [SETTING_CONSERVE_MEMORY] = {.name = "ConserveMemory",
                                 .kind = VALUE_COUNT,
                                 .max = 9,
                                 .meaning = "Higher trades time for a smaller heap"},
    [SETTING_RETAIN_VM] = {.name = "RetainVM",
                           .kind = VALUE_BOOL,
                           .meaning = "Keep free memory instead of giving it back to the system"},
    [SETTING_REGION_RANGE] =
        {.name = "RegionRange",
         .kind = VALUE_SIZE,
         .min = 16 * MIB,
         .max = MAX_SIZE_BYTES,
         .zero_word = "auto",
         .default_rule = "from the machine",
         .meaning = "Address space reserved for the heap; lowered to 8TB, or to what the system grants"},
    [SETTING_HUGE_PAGES] = {.name = "HugePages",
                            .kind = VALUE_CHOICE,
                            .max = 2,
                            .choices = huge_page_choices,
                            .meaning = "Ask for huge pages; auto does where they would be filled"},
    [SETTING_EVENT_LOG] = {.name = "EventLog",
                           .kind = VALUE_PATH,
                           .zero_word = "none",
                           .meaning = "File for one JSON line per collection; %p is the process id"},
    [SETTING_OUT_OF_MEMORY_SNAPSHOT] =
        {.name = "OutOfMemorySnapshot",
         .kind = VALUE_PATH,
         .zero_word = "none",
         .meaning = "File for a heap snapshot at the first out-of-memory; %p is the process id"},
    [SETTING_CONTROL] = {.name = "Control",
                         .kind = VALUE_BOOL,
                         .default_rule = "false; true under harrow dotnet or the NuGet package",
                         .meaning = "Serve a socket through which the process can be seen and steered"},
    [SETTING_CONTROL_DIRECTORY] = {.name = "ControlDirectory",
                                   .kind = VALUE_PATH,
                                   .zero_word = "auto",
                                   .default_rule = "/tmp/harrow-UID",
                                   .meaning = "Folder of the control sockets"},
    [SETTING_VERIFY] = {.name = "Verify",
                        .kind = VALUE_BOOL,
                        .meaning = "Check the heap around each collection"},
    [SETTING_STRESS] = {.name = "Stress",
                        .kind = VALUE_COUNT,
                        .min = 1,
                        .max = UINT32_MAX,
                        .zero_word = "off",
                        .meaning = "Collect after this many allocations"},
    [SETTING_STRESS_MEMORY_FAILURES] = {.name = "StressMemoryFailures",
                                        .kind = VALUE_COUNT,
                                        .min = 1,
                                        .max = UINT32_MAX,
                                        .zero_word = "off",
                                        .meaning = "Fail one in this many requests for memory"},
    [SETTING_STRESS_DIRECT_ALLOCATION] = {.name = "StressDirectAllocation",
                                          .kind = VALUE_BOOL,
                                          .meaning = "Turn allocation in gen2 on and off every few pauses"},

    /* .NET's settings with no effect here: a file written for .NET must still load. */
    {.name = "AllowVeryLargeObjects"},
    {.name = "BGCFLEnableFF"},
    {.name = "BGCFLEnableKd"},
    {.name = "BGCFLEnableKi"},
    {.name = "BGCFLEnableSmooth"},
    {.name = "BGCFLEnableTBH"},
    {.name = "BGCFLff"},
    {.name = "BGCFLGradualD"},
    {.name = "BGCFLkd"},
    {.name = "BGCFLki"},
    {.name = "BGCFLkp"},
    {.name = "BGCFLSmoothFactor"},
    {.name = "BGCFLSweepGoal"},
    {.name = "BGCFLSweepGoalLOH"},
    {.name = "BGCFLTuningEnabled"},
    {.name = "BGCG2RatioStep"},
    {.name = "BGCMemGoal"},
    {.name = "BGCMemGoalSlack"},
    {.name = "BGCMLki"},
    {.name = "BGCMLkp"},
    {.name = "BGCSpin"},
    {.name = "BGCSpinCount"},
    {.name = "BreakOnOOM"},
    {.name = "CacheSizeFromSysConf"},
    {.name = "CompactRatio"},
    {.name = "ConfigLogEnabled"},
    {.name = "ConfigLogFile"},
    {.name = "Conservative"},
    {.name = "CpuGroup"},
    {.name = "DBGCRatio"},
    {.name = "DGen0GrowthMaxFactor"},
    {.name = "DGen0GrowthMinFactor"},
    {.name = "DGen0GrowthPercent"},
    {.name = "DTargetTCP"},
    {.name = "EnabledInstructionSets"},
    {.name = "EnableSpecialRegions"},
    {.name = "ForceCompact"},
    {.name = "Gen1MaxSize"},
    {.name = "HeapVerify"},
    {.name = "LargePages"},
    {.name = "LatencyLevel"},
    {.name = "LogEnabled"},
    {.name = "LogFile"},
    {.name = "LogFileSize"},
    {.name = "LOHCompact"},
    {.name = "LowSkipRatio"},
    {.name = "Name"},
    {.name = "Path"},
    {.name = "ProvModeStress"},
    {.name = "RegionSize"},
    {.name = "SegmentSize"},
    {.name = "SpinCountUnit"},
    {.name = "TotalPhysicalMemory"},
    {.name = "TrimCommitOnLowMemory"},
    {.name = "TrimYoungestKeepPercent"},
    {.name = "UOHWaitBGCSizeIncPercent"},
    {.name = "WriteBarrier"},
};

enum { ROW_COUNT = sizeof rows / sizeof rows[0] };
static_assert((int)ROW_COUNT <= (int)SETTING_ID_LIMIT, "struct settings has a request for every row");

unsigned setting_row_count(void) {
    return ROW_COUNT;
}

const struct setting_row *setting_row(enum setting_id id) {
    assert((unsigned)id < ROW_COUNT);
    return &rows[id];
}

const char *setting_name(enum setting_id id) {
    return setting_row(id)->name;
}

const char *setting_bare_name(const char *name) {
    return spelling_skip_prefix(spelling_skip_prefix(name, "System.GC."), "GC");
}

bool setting_find(const char *name, enum setting_id *id) {
    const char *bare = setting_bare_name(name);
    for (unsigned i = 0; i < ROW_COUNT; i++) {
        if (strcasecmp(bare, rows[i].name) == 0 || (rows[i].alias && strcasecmp(bare, rows[i].alias) == 0)) {
            *id = i;
            return true;
        }
    }
    return false;
}

const char *setting_suggest(const char *name, unsigned id_limit) {
    const char *bare = setting_bare_name(name);
    const char *nearest = NULL;
    unsigned fewest_slips = SPELLING_UNRELATED;
    for (unsigned i = 0; i < id_limit; i++) {
        unsigned slips = spelling_slips(bare, rows[i].name);
        if (slips < fewest_slips) {
            fewest_slips = slips;
            nearest = rows[i].name;
        }
    }
    return nearest;
}

bool setting_selects_the_collector(enum setting_id id) {
    return strcmp(rows[id].name, "Name") == 0 || strcmp(rows[id].name, "Path") == 0;
}

bool setting_needs_restart(enum setting_id id) {
    bool is_pacing = id >= SETTING_GEN0_SIZE && id <= SETTING_LATENCY_MODE;
    bool is_about_memory = id >= SETTING_HEAP_HARD_LIMIT && id <= SETTING_RETAIN_VM;
    return id < SETTING_COUNT && !is_pacing && !is_about_memory;
}
