# Installs the program with every library that it loads from the toolchain, so that the result runs
# from any folder on a machine with nothing but its C library.
set_target_properties(rowferry PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
# As RPATH, and not RUNPATH, it also serves the libraries' own dependencies.
target_link_options(rowferry PRIVATE LINKER:--disable-new-dtags)

install(TARGETS rowferry RUNTIME_DEPENDENCIES
        DIRECTORIES ${CMAKE_PREFIX_PATH}/lib
        PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|resolv)\\.so)"
        LIBRARY DESTINATION lib)

# MySQL's login methods are plug-ins, which the program looks for beside the client library.
pkg_get_variable(mariadb_libraries libmariadb libdir)
install(DIRECTORY ${mariadb_libraries}/plugin DESTINATION lib
        FILES_MATCHING REGEX "caching_sha2|sha256_password|ed25519")
install(FILES LICENSE README.md DESTINATION share/doc/rowferry)
