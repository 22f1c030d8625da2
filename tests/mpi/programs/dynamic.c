/* Tries one dynamic-process call with errors returned; each rank prints whether it was refused.
 *
 *   dynamic spawn | spawn_multiple | accept | connect | publish | lookup
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  int result = MPI_SUCCESS, counts[] = {1, 1};
  char port[MPI_MAX_PORT_NAME] = "port", *programs[] = {"true", "true"};
  MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
  MPI_Comm children, world = MPI_COMM_WORLD;

  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

  if (strcmp(argv[1], "spawn") == 0)
    result = MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, world, &children, MPI_ERRCODES_IGNORE);
  if (strcmp(argv[1], "spawn_multiple") == 0)
    result = MPI_Comm_spawn_multiple(2, programs, MPI_ARGVS_NULL, counts, infos, 0, world, &children,
                                     MPI_ERRCODES_IGNORE);
  if (strcmp(argv[1], "accept") == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    result = MPI_Comm_accept(port, MPI_INFO_NULL, 0, world, &children);
  }
  if (strcmp(argv[1], "connect") == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    result = MPI_Comm_connect(port, MPI_INFO_NULL, 0, world, &children);
  }
  if (strcmp(argv[1], "publish") == 0) result = MPI_Publish_name("service", MPI_INFO_NULL, port);
  if (strcmp(argv[1], "lookup") == 0) result = MPI_Lookup_name("service", MPI_INFO_NULL, port);

  puts(result == MPI_SUCCESS ? "served" : "refused");
  fflush(stdout);
  MPI_Finalize();
  return 0;
}
