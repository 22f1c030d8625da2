// Each rank names the GPU that CUDA gives it and sums numbers on it; MPI adds up the ranks' sums.
// There is no cudaSetDevice: rlaunch shows each rank its own GPU as device 0.
//
//   nvcc -ccbin mpicxx hello_cuda.cu -o hello_cuda
//   rlaunch --report-bindings ./hello_cuda
#include <cuda_runtime.h>
#include <mpi.h>
#include <stdio.h>

static const unsigned BLOCKS = 4, THREADS = 256;

static void check(cudaError_t error, const char *what) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(error));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// Adds one number a thread, counting up from `first`.
__global__ void add_up(unsigned long long first, unsigned long long *sum) {
  atomicAdd(sum, first + blockIdx.x * blockDim.x + threadIdx.x);
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  char bus_id[32];
  check(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, 0), "cudaDeviceGetPCIBusId");
  printf("rank=%d bus_id=%s\n", rank, bus_id);

  const unsigned long long share = BLOCKS * THREADS, count = share * size;
  unsigned long long *on_gpu, part, sum;
  check(cudaMalloc(&on_gpu, sizeof *on_gpu), "cudaMalloc");
  check(cudaMemset(on_gpu, 0, sizeof *on_gpu), "cudaMemset");
  add_up<<<BLOCKS, THREADS>>>(share * rank, on_gpu);
  check(cudaGetLastError(), "add_up");
  check(cudaMemcpy(&part, on_gpu, sizeof part, cudaMemcpyDeviceToHost), "cudaMemcpy");
  check(cudaFree(on_gpu), "cudaFree");

  MPI_Allreduce(&part, &sum, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
  const unsigned long long expected = count * (count - 1) / 2;
  if (rank == 0) printf("size=%d sum=%llu expected=%llu\n", size, sum, expected);
  MPI_Finalize();
  return sum != expected;
}
