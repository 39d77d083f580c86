set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR riscv32)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_COMPILER autoise cc --ises=${CMAKE_CURRENT_LIST_DIR}/set.json)
# Left to itself, CMake takes only the first word of that for the assembler.
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_C_FLAGS_INIT "-march=rv32im -mabi=ilp32 -ffreestanding")
set(CMAKE_ASM_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
