# Makes the HTML report's page from the folder SOURCE, as the file OUTPUT. Run with `cmake -P`.
cmake_minimum_required(VERSION 3.16)
include(${CMAKE_CURRENT_LIST_DIR}/join.cmake)

# As a Content-Security-Policy names a text: its SHA-256 in base 64.
function(policy_hash result text)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  set(digits "")
  foreach(index RANGE 42)
    math(EXPR start "${index} * 6 / 4")
    string(SUBSTRING "${hex}0" ${start} 2 pair)
    math(EXPR value "(0x${pair} >> (2 - ${index} % 2 * 2)) & 63")
    string(SUBSTRING ${alphabet} ${value} 1 digit)
    string(APPEND digits ${digit})
  endforeach()
  set(${result} "sha256-${digits}=" PARENT_SCOPE)
endfunction()

file(GLOB styles ${SOURCE}/*.css)
join(STYLE ${styles})
policy_hash(STYLE_HASH "${STYLE}")

join_modules(SCRIPT ${SOURCE})
policy_hash(SCRIPT_HASH "${SCRIPT}")

file(READ ${SOURCE}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
