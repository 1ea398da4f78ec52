# Joins the files of web/ into the texts that pitviper embeds.

function(join result)
  set(all "\n")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND all "${text}")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

# The ES modules of a folder and of web/shared/ become one script by dropping their imports and
# exports. So top-level names are unique across them, and only main.js, which comes last, uses an
# import while it loads.
function(join_modules result folder)
  file(GLOB scripts ${folder}/../shared/*.js ${folder}/*.js)
  list(REMOVE_ITEM scripts ${folder}/main.js)
  join(script ${scripts} ${folder}/main.js)
  string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
  string(REPLACE "\nexport " "\n" script "${script}")
  set(${result} "${script}" PARENT_SCOPE)
endfunction()
