/* Shortens the path of a Ruby file to what `require` is given, or to its place in a Rails
 * application. */
#pragma once

/* Returns the end of `file`. */
const char *pv_ruby_short_path(const char *file);
