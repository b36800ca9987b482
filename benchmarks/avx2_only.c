/* Hides AVX-512, VNNI, bfloat16 and AMX from a program and its children, so that every library picks its AVX2 code.
 * ONNX Runtime has no setting for that. Needs Linux, and `cpuid_fault` in /proc/cpuinfo. See docs/benchmarks.md. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <err.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static const unsigned short CPUID_OPCODE = 0xA20F;

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    unsigned leaf = r[REG_RAX], subleaf = r[REG_RCX], a, b, c, d;
    if (*(unsigned short *)r[REG_RIP] != CPUID_OPCODE) {
        signal(SIGSEGV, SIG_DFL);
        return;
    }
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7) { /* everything newer than AVX2 is in this leaf */
        b &= subleaf ? 0 : bit_BMI | bit_AVX2 | bit_BMI2;
        a = c = d = 0;
    }
    r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d, r[REG_RIP] += sizeof CPUID_OPCODE;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, 0);
    if (allow_cpuid(0)) err(1, "this processor's features cannot be hidden");
}
