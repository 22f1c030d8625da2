# An ordinary project whose tests start through FindMPI's variables.
cmake_minimum_required(VERSION 3.20)
project(hello C)
find_package(MPI REQUIRED)
add_executable(hello ../../../examples/hello.c)
target_link_libraries(hello MPI::MPI_C)

enable_testing()
foreach(copy a b c)
  foreach(ranks 2 3)
    add_test(NAME ${copy}${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
      ${MPIEXEC_PREFLAGS} $<TARGET_FILE:hello> ${MPIEXEC_POSTFLAGS})
    set_tests_properties(${copy}${ranks} PROPERTIES PASS_REGULAR_EXPRESSION "^size=${ranks} sum=[13] nodes=1\n$")
  endforeach()
endforeach()
