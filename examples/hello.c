/* Each rank joins MPI_COMM_WORLD; rank 0 prints its size, the sum of the ranks and the number of nodes.
 *
 *   mpicc hello.c -o hello
 *   rlaunch -n 4 ./hello
 */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size, sum, local_rank, first_on_node, nodes;
  MPI_Comm node;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  first_on_node = local_rank == 0;
  MPI_Allreduce(&first_on_node, &nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  if (rank == 0) printf("size=%d sum=%d nodes=%d\n", size, sum, nodes);
  MPI_Finalize();
  return 0;
}
