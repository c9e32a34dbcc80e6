#define _GNU_SOURCE
#include "crash.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

enum { SECONDS_TO_REPORT = 5 };

static struct sigaction go_handlers[NSIG];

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
  if (number != SIGABRT && !is_in_library(context)) {
    go_handlers[number].sa_sigaction(number, info, context);
    return;
  }
  char line[] = {'\n', TFR_MARK, '0' + number / 10, '0' + number % 10, '\n'};
  if (write(STDERR_FILENO, line, sizeof line) > 0) sleep(SECONDS_TO_REPORT);
  _exit(128 + number);
}

void tfr_catch_crashes(void) {
  struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  int fatal[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) sigaction(fatal[i], &action, &go_handlers[fatal[i]]);
}
