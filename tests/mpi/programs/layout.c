/* Each rank prints its program's number, the universe's size, and the ranks whose memory it can really read. */
#include <mpi.h>
#include <stdio.h>

static int attribute(int key) {
  int *value, found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

int main(int argc, char **argv) {
  int rank, neighbours, unit, *cell;
  char line[256], *end = line;
  MPI_Aint length;
  MPI_Comm node;
  MPI_Win window;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  MPI_Win_allocate_shared(sizeof *cell, sizeof *cell, MPI_INFO_NULL, node, &cell, &window);
  *cell = rank;
  MPI_Win_fence(0, window);

  end += sprintf(end, "rank=%d app=%d universe=%d shares", rank, attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE));
  for (int i = 0; i < neighbours; i++) {
    MPI_Win_shared_query(window, i, &length, &unit, &cell);
    end += sprintf(end, " %d", *cell);
  }
  puts(line);
  fflush(stdout);

  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
