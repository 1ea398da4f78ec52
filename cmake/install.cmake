# What `make install` and the Debian package hold, beside the programs.

function(pitviper_install_printed subject name folder)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  add_custom_command(OUTPUT ${file} DEPENDS pitviper VERBATIM
                     COMMAND pitviper completions ${subject} > ${file})
  target_sources(printed PRIVATE ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
add_custom_target(printed ALL)
pitviper_install_printed(man pitviper.1 ${CMAKE_INSTALL_MANDIR}/man1)
pitviper_install_printed(bash pitviper ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
pitviper_install_printed(zsh _pitviper ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
pitviper_install_printed(fish pitviper.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(TARGETS pitviper)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(PITVIPER_PUSH)
  install(TARGETS pitviper-push)
  install(FILES packaging/pitviper-push.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
