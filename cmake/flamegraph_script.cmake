# Makes the SVG flame graph's script from the folder SOURCE, as the file OUTPUT. Run with `cmake -P`.
cmake_minimum_required(VERSION 3.16)
include(${CMAKE_CURRENT_LIST_DIR}/join.cmake)

# SVG has no modules. The block keeps the script's names from a page that inlines the graph.
join_modules(script ${SOURCE})
file(WRITE ${OUTPUT} "\"use strict\";\n{${script}}\n")
