# cmake -B build --toolchain toolchain.cmake && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(firmware C ASM)

add_executable(firmware.elf start.S main.c digest.c)
target_compile_options(firmware.elf PRIVATE -O2 -g -Wall -ffunction-sections)
target_link_options(firmware.elf PRIVATE -nostdlib -T${CMAKE_SOURCE_DIR}/link.ld -Wl,--gc-sections)
target_link_libraries(firmware.elf gcc)
