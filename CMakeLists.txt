# The native port: the wearable core as a Python extension. platformio.ini builds the firmware.
cmake_minimum_required(VERSION 3.20)
project(hfedsl LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(codec ${CMAKE_BINARY_DIR}/codec)
set(codec_sources request_decode.c reply_encode.c zcbor_common.c zcbor_decode.c zcbor_encode.c)
list(TRANSFORM codec_sources PREPEND ${codec}/)
add_custom_command(
  OUTPUT ${codec_sources}
  # Named, so that what includes them is rebuilt in the same pass as the codec.
  BYPRODUCTS ${codec}/request_decode_types.h ${codec}/reply_encode_types.h
  COMMAND Python::Interpreter ${CMAKE_SOURCE_DIR}/firmware/generate_codec.py ${codec}
  # pyproject.toml pins zcbor.
  DEPENDS firmware/generate_codec.py firmware/core/protocol/wearable.cddl pyproject.toml)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS firmware/core/*.cpp firmware/ports/native/*.cpp)
nanobind_add_module(_native NOMINSIZE ${sources} ${codec_sources})
target_include_directories(_native PRIVATE firmware)
target_include_directories(_native SYSTEM PRIVATE ${codec})
# Unfused floating point gives the same bits as the board.
target_compile_options(_native PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra")
target_link_libraries(_native PRIVATE Threads::Threads)

install(TARGETS _native LIBRARY DESTINATION hfedsl)
install(DIRECTORY models/ DESTINATION hfedsl/models)
# What hfedsl.toolchain needs to build and emulate the firmware outside a checkout.
if(NOT SKBUILD_STATE STREQUAL "editable")
  install(FILES platformio.ini DESTINATION hfedsl/sources)
  install(DIRECTORY firmware DESTINATION hfedsl/sources
          REGEX "/firmware/(bench|ports/native)$|/__pycache__$|[.]lock$" EXCLUDE)
endif()
