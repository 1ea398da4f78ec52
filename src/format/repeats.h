/* Makes each input count once, however often a command line leads to it. */
#pragma once

/* Removes from `paths`, which ends with NULL, each that repeats another, and notes that once:
 * - the same file under the same name, a symbolic link such as last_profile.pitviper, or a hard
 *   link. A file's own name stays rather than a symbolic link to it;
 * - the same interval of the agent's in another format. The one that tells most stays.
 *
 * No file is opened. The order is kept, and so is what is no regular file, such as "-", a folder or
 * a path that leads nowhere. */
void pv_repeats_drop(char **paths);
