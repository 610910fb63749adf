# Each test is built for every instruction set, and skips itself on a processor without that set.
file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cpp)
add_library(test_main OBJECT main.cpp failing_allocation.cpp)
target_include_directories(test_main PRIVATE ${PROJECT_SOURCE_DIR}/src_cpp)
foreach(isa IN LISTS GRAMIAN_ISAS)
  add_library(cases_${isa} OBJECT ${test_sources})
  target_link_libraries(cases_${isa} PUBLIC engine_${isa})
  # The launcher's object comes first, so that the linker keeps its baseline inline functions.
  add_executable(tests_${isa} $<TARGET_OBJECTS:test_main> $<TARGET_OBJECTS:cases_${isa}>)
  target_link_libraries(tests_${isa} PRIVATE engine_${isa})
  add_test(NAME engine_${isa} COMMAND tests_${isa} ${isa})
  set_tests_properties(engine_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
