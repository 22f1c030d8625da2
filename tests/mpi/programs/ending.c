/* The last rank ends badly while the others wait for it.
 *
 *   ending abort CODE | ending exit CODE | ending kill [WORDS] | ending error
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size, sum;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank != size - 1) pause();

  if (strcmp(argv[1], "abort") == 0) MPI_Abort(MPI_COMM_WORLD, atoi(argv[2]));
  if (strcmp(argv[1], "exit") == 0) exit(atoi(argv[2]));
  if (argc > 2 && strcmp(argv[1], "kill") == 0) puts(argv[2]);
  if (strcmp(argv[1], "kill") == 0) raise(SIGKILL);
  if (strcmp(argv[1], "error") == 0) MPI_Send(&sum, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
  return 99;
}
