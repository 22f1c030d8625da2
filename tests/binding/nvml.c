/* A stand-in for libnvidia-ml.so.1.
 *
 * FAKE_GPUS has a letter for each GPU, in PCI order:
 *   .  idle     b  busy     x  exclusive mode   p  prohibited mode
 *   d  denied   l  lost     m  two MIG instances, numbered 0 and 2
 *   n  linked by NVLink to every other n
 * FAKE_INIT is the status that initialisation returns, or "hang".
 * FAKE_DRIVER is the driver's version.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID = 2, UNSUPPORTED = 3, DENIED = 4, NOT_FOUND = 6, TOO_SMALL = 7, LOST = 15 };

/* A handle is a GPU's number plus one, and 256 more for each step of its MIG number plus one. */
typedef uintptr_t handle;

struct pci {
    char legacy[16];
    unsigned domain, bus, device, id, subsystem;
    char bus_id[32];
};

static const char *gpus(void) { return getenv("FAKE_GPUS") ? getenv("FAKE_GPUS") : ""; }
static unsigned number(handle gpu) { return gpu % 256 - 1; }
static char kind(handle gpu) { return gpus()[number(gpu)]; }

int nvmlInit_v2(void) {
    const char *status = getenv("FAKE_INIT");
    if (status && strcmp(status, "hang") == 0) sleep(300);
    return status ? atoi(status) : SUCCESS;
}

int nvmlShutdown(void) { return SUCCESS; }

int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    snprintf(text, size, "%s", getenv("FAKE_DRIVER") ? getenv("FAKE_DRIVER") : "580.1.2");
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = strlen(gpus());
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, handle *gpu) {
    *gpu = index + 1;
    return kind(*gpu) == 'd' ? DENIED : kind(*gpu) == 'l' ? LOST : SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(handle gpu, struct pci *pci) {
    *pci = (struct pci){.domain = 0xfa, .bus = 0xa0 + number(gpu)};
    snprintf(pci->bus_id, sizeof pci->bus_id, "%08X:%02X:00.0", pci->domain, pci->bus);
    return SUCCESS;
}

int nvmlDeviceGetUUID(handle gpu, char *text, unsigned size) {
    if (gpu < 256) snprintf(text, size, "GPU-%u0-beef", number(gpu));
    else snprintf(text, size, "MIG-%u%u-beef", number(gpu), (unsigned)(gpu / 256 - 1));
    return SUCCESS;
}

int nvmlDeviceGetName(handle gpu, char *text, unsigned size) {
    snprintf(text, size, gpu < 256 ? "Stand-in" : "Stand-in MIG");
    return SUCCESS;
}

int nvmlDeviceGetComputeMode(handle gpu, unsigned *mode) {
    *mode = kind(gpu) == 'p' ? 2 : kind(gpu) == 'x' ? 3 : 0;
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(handle gpu, unsigned *count, void *processes) {
    (void)processes;
    *count = kind(gpu) == 'b';
    return *count ? TOO_SMALL : SUCCESS;
}

int nvmlDeviceGetMigMode(handle gpu, unsigned *current, unsigned *pending) {
    *current = *pending = 1;
    return kind(gpu) == 'm' ? SUCCESS : UNSUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(handle gpu, unsigned *count) {
    *count = kind(gpu) == 'm' ? 7 : 0;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(handle gpu, unsigned index, handle *instance) {
    *instance = gpu + 256 * (index + 1);
    return index == 0 || index == 2 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetUtilizationRates(handle gpu, unsigned rates[2]) {
    rates[0] = rates[1] = kind(gpu) == 'b' ? 90 : 0;
    return gpu < 256 ? SUCCESS : UNSUPPORTED;
}

/* The structure is a version, then total, reserved, free and used bytes. */
int nvmlDeviceGetMemoryInfo_v2(handle gpu, uint64_t memory[5]) {
    memory[1] = 80ull << 30;
    memory[4] = kind(gpu) == 'b' ? 1ull << 30 : 0;
    return SUCCESS;
}

/* Link k leads to GPU k. */
int nvmlDeviceGetNvLinkState(handle gpu, unsigned link, unsigned *active) {
    if (link >= strlen(gpus())) return INVALID;
    *active = kind(gpu) == 'n' && gpus()[link] == 'n' && link != number(gpu);
    return SUCCESS;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(handle gpu, unsigned link, struct pci *pci) {
    (void)gpu;
    return nvmlDeviceGetPciInfo_v3(link + 1, pci);
}
