/* The soak's rank. Built with NO_MPI it uses no MPI. Variables tell it what to do:
 *
 *   DETACH          leave a child in a session of its own, which ignores TERM
 *   FAILURES        in how many attempts rank VICTIM dies
 *   DELAY           the microseconds that the victim lives, whatever it is doing by then
 *   BEFORE_MPI      the victim does not get as far as MPI_Init
 *   DEATH           the victim's exit status, or minus its signal
 *   WAIT            never end; SPEAK: and keep printing
 *   KEEP_GOING      the victim's peers end by themselves
 */
#ifndef NO_MPI
#include <mpi.h>
#endif
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static int number(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

static void *die(void *unused) {
  int death = number("DEATH");

  usleep(number("DELAY"));
  if (death < 0) {
    signal(-death, SIG_DFL);
    raise(-death);
  }
  _exit(death);
  return unused;
}

static void detach(void) {
  if (fork() != 0) return;
  signal(SIGTERM, SIG_IGN);
  setsid();
  for (;;) pause();
}

int main(void) {
  int rank = number("RLAUNCH_RANK"), attempt = number("RLAUNCH_ATTEMPT");
  int failing = attempt < number("FAILURES"), victim = failing && rank == number("VICTIM");
  pthread_t thread;

  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (number("DETACH")) detach();
  if (victim && number("BEFORE_MPI")) die(NULL);
  if (victim) pthread_create(&thread, NULL, die, NULL);
#ifndef NO_MPI
  MPI_Init(NULL, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
#endif
  while (number("SPEAK")) {
    dprintf(STDOUT_FILENO, "more\n");
    usleep(2000);
  }
  if (victim || (failing && !number("KEEP_GOING")))
    for (;;) pause();
  dprintf(STDOUT_FILENO, "rank %d of attempt %d\n", rank, attempt);
  while (number("WAIT")) pause();
#ifndef NO_MPI
  MPI_Finalize();
#endif
  return 0;
}
