#define _GNU_SOURCE
#include "crash.h"

#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SECONDS_TO_RESCUE = 120 };

static struct sigaction go_handlers[NSIG];
static int reports;
static bool reports_all;
static void** libc_abort_message;  // set when glibc itself aborts, as it does on finding its heap damaged

#ifdef __linux__
#include <sys/prctl.h>

// The owner is kept in the thread's name, since that alone is inherited by the pools that TensorFlow makes.
#define OWNED "tf:"

void tfr_set_owner(uint32_t owner) {
  static __thread char usual[16];
  char name[16];
  if (!usual[0]) prctl(PR_GET_NAME, usual);
  snprintf(name, sizeof name, OWNED "%u", owner);
  prctl(PR_SET_NAME, owner ? name : usual);
}

static uint32_t owner_of_thread(void) {
  char name[16] = "";
  uint32_t owner = 0;
  prctl(PR_GET_NAME, name);
  if (strncmp(name, OWNED, strlen(OWNED))) return 0;
  for (char* digit = name + strlen(OWNED); *digit; digit++) owner = owner * 10 + (*digit - '0');
  return owner;
}
#else
void tfr_set_owner(uint32_t owner) {}
static uint32_t owner_of_thread(void) { return 0; }
#endif

// Go turns faults in its own code into panics, so those must reach its handlers.
static bool is_in_library(void* context) {
#if defined(__linux__) && defined(__x86_64__)
  extern char __executable_start, etext;
  char* pc = (char*)((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
  return pc && (pc < &__executable_start || pc >= &etext);
#else
  return false;
#endif
}

static void on_fatal_signal(int number, siginfo_t* info, void* context) {
  bool in_c = number == SIGABRT || is_in_library(context);
  bool memory_is_whole = (number == SIGABRT || number == SIGFPE) && !(libc_abort_message && *libc_abort_message);
  // One that another process sent can land on any thread, and says nothing of that thread's work.
  bool is_own = info->si_code > 0 || info->si_pid == getpid();
  tfr_fault fault = {number, in_c && memory_is_whole && is_own ? owner_of_thread() : 0};
  if (!fault.owner && !(in_c && reports_all)) {
    go_handlers[number].sa_sigaction(number, info, context);
    return;
  }
  if (write(reports, &fault, sizeof fault) > 0) {
    while (fault.owner) pause();  // other threads may still use what is on this one's stack
    sleep(SECONDS_TO_RESCUE);
  }
  _exit(128 + number);
}

void tfr_catch_faults(int descriptor, bool all) {
  reports = descriptor;
  reports_all |= all;
  libc_abort_message = dlsym(RTLD_DEFAULT, "__abort_msg");
  struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  int fatal[] = {SIGABRT, SIGFPE, SIGSEGV, SIGBUS, SIGILL};
  for (size_t i = 0; i < (all ? sizeof fatal / sizeof *fatal : 2); i++) {
    if (!go_handlers[fatal[i]].sa_sigaction) sigaction(fatal[i], &action, &go_handlers[fatal[i]]);
  }
}
