# Makes the table that src/profile/view/source_encoding.c embeds, with the iconv program. iconv()
# itself loads a plug-in for each of these encodings, which the static program cannot do.
#
# An encoding has one line: its names between spaces, then after a tab each the UTF-8 of the bytes
# from 0x80 to 0xff, or nothing for a byte that it lacks.

# iconv's name, then Python's others, less their hyphens and underscores.
set(encodings
    "ISO-8859-1 latin1 latin l1 isolatin1 latin1unix latin1dos iso88591unix isolatin1unix"
    "ISO-8859-2 latin2 l2" "ISO-8859-3 latin3 l3" "ISO-8859-4 latin4 l4" "ISO-8859-5 cyrillic"
    "ISO-8859-7 greek" "ISO-8859-9 latin5 l5" "ISO-8859-10 latin6 l6" "ISO-8859-13 latin7 l7"
    "ISO-8859-14 latin8 l8" "ISO-8859-15 latin9 l9" "ISO-8859-16 latin10 l10"
    "CP1250 windows1250" "CP1251 windows1251" "CP1252 windows1252" "CP1253 windows1253"
    "CP1254 windows1254" "CP1257 windows1257" "CP437 ibm437" "CP850 ibm850" "CP866 ibm866"
    KOI8-R KOI8-U)

function(pitviper_embed_encodings)
  set(high_bytes ${PROJECT_BINARY_DIR}/high_bytes.txt)
  set(bytes "")
  foreach(byte RANGE 128 255)
    string(ASCII 9 ${byte} pair)
    string(APPEND bytes "${pair}")
  endforeach()
  file(WRITE ${high_bytes} "${bytes}")

  set(lines "")
  foreach(names IN LISTS encodings)
    string(REGEX MATCH "^[^ ]+" name "${names}")
    execute_process(COMMAND iconv -c -f ${name} -t UTF-8 ${high_bytes} OUTPUT_VARIABLE characters
                    ERROR_QUIET)
    if(characters STREQUAL "")
      message(WARNING "iconv lacks ${name}, so source in it will be shown with escapes.")
    endif()
    string(REPLACE "-" "" names "${names}")
    string(TOLOWER "${names}" names)
    string(APPEND lines " ${names} ${characters}\n")
  endforeach()

  set(table ${PROJECT_BINARY_DIR}/encodings.txt)
  file(GENERATE OUTPUT ${table} CONTENT "${lines}")
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/profile/view/source_encoding.c PROPERTIES
                              OBJECT_DEPENDS ${table} COMPILE_DEFINITIONS PV_ENCODINGS="${table}")
endfunction()
