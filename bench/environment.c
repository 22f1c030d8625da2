/* Prints the environment that a launcher gives a program linked to this MPI. */
#include <mpi.h>
#include <stdio.h>

extern char **environ;

int main(void) {
  int started;
  for (char **entry = environ; *entry; entry++) puts(*entry);
  return MPI_Initialized(&started);
}
