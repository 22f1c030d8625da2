/* Uses MPI-4 sessions with no MPI_Init. Each argument is a group, such as 0,2,3, that only its members build a
 * communicator for; its first member prints the sum of the members. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Session session;
  MPI_Group world;

  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_rank(world, &rank);

  for (int i = 1; i < argc; i++) {
    int members[64], count = 0, position, sum;
    MPI_Group group;
    MPI_Comm built, copy;

    for (char *word = strtok(strdup(argv[i]), ","); word; word = strtok(NULL, ",")) members[count++] = atoi(word);
    MPI_Group_incl(world, count, members, &group);
    MPI_Group_rank(group, &position);
    if (position != MPI_UNDEFINED) {
      MPI_Comm_create_from_group(group, argv[i], MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &built);
      MPI_Comm_dup(built, &copy);
      MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, copy);
      if (position == 0) printf("%s sum=%d\n", argv[i], sum);
      fflush(stdout);
      MPI_Comm_free(&copy);
      MPI_Comm_free(&built);
    }
    MPI_Group_free(&group);
  }

  MPI_Group_free(&world);
  MPI_Session_finalize(&session);
  return 0;
}
