# Makes the HTML report's page from the folder SOURCE, as the file OUTPUT. Run with `cmake -P`.
#
# The scripts are ES modules, which are joined into one by dropping their imports and exports. So
# top-level names are unique across them, and only main.js, which comes last, uses an import while
# it loads.
cmake_minimum_required(VERSION 3.16)

function(join result)
  set(all "\n")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND all "${text}")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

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

file(GLOB scripts ${SOURCE}/*.js)
list(REMOVE_ITEM scripts ${SOURCE}/main.js)
join(SCRIPT ${scripts} ${SOURCE}/main.js)
string(REGEX REPLACE "\nimport [^;]*;" "" SCRIPT "${SCRIPT}")
string(REPLACE "\nexport " "\n" SCRIPT "${SCRIPT}")
policy_hash(SCRIPT_HASH "${SCRIPT}")

file(READ ${SOURCE}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
