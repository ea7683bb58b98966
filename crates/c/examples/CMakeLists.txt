#     cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/gemmcrowd/is && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(multiply C)

find_package(gemmcrowd 0.2 REQUIRED)

add_executable(multiply multiply.c)
target_link_libraries(multiply gemmcrowd::gemmcrowd)

# This one needs no libgemmcrowd at run time.
add_executable(multiply_static multiply.c)
target_link_libraries(multiply_static gemmcrowd::static)
