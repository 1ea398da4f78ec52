/* Lets code that prints to a stream add to a text instead. */
#pragma once

#include <stdio.h>

#include "base/text.h"

/* The text is whole once the stream has been closed, which cannot fail. */
FILE *pv_text_stream_open(struct pv_text *text);
