/* Each rank prints how many ranks share its package, L2 cache, L1 cache, core and hardware thread. Open MPI only. */
#include <mpi.h>
#include <stdio.h>

static int sharing(int level) {
  int size;
  MPI_Comm part;
  MPI_Comm_split_type(MPI_COMM_WORLD, level, 0, MPI_INFO_NULL, &part);
  MPI_Comm_size(part, &size);
  MPI_Comm_free(&part);
  return size;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int package = sharing(OMPI_COMM_TYPE_SOCKET);
  int l2 = sharing(OMPI_COMM_TYPE_L2CACHE);
  int l1 = sharing(OMPI_COMM_TYPE_L1CACHE);
  int core = sharing(OMPI_COMM_TYPE_CORE);
  int thread = sharing(OMPI_COMM_TYPE_HWTHREAD);
  printf("package=%d l2=%d l1=%d core=%d thread=%d\n", package, l2, l1, core, thread);
  MPI_Finalize();
  return 0;
}
