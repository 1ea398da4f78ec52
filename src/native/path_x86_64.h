/* The former name of path.h. */
#pragma once

#include "native/path.h"
